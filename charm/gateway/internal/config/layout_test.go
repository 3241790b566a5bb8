package config

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
)

func FuzzSelector(f *testing.F) {
	for _, seed := range []string{"istio=ingressgateway", "a: b\nc: d", `{"a":"b"}`, "a==b,", "=", "a=b=c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		selector, err := parseSelector(text)
		if err != nil {
			return
		}
		again, err := labels.ConvertSelectorToLabelsMap(selector.String())
		require.NoError(t, err)
		require.Equal(t, selector, again)
	})
}
