package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

func TestABaseIsChosenByAnyNameThatJujuHasForItsArchitecture(t *testing.T) {
	t.Parallel()
	for spelling, meaning := range map[string]string{
		"amd64": "amd64", "x86_64": "amd64", "arm64": "arm64", "aarch64": "arm64", "ppc64le": "ppc64el", "all": architecture(),
	} {
		_, err := chooseBase([]charmfile.Base{{Name: "ubuntu", Channel: "22.04", Architectures: []string{spelling}}})
		if meaning == architecture() {
			assert.NoError(t, err, spelling)
		} else {
			assert.ErrorContains(t, err, "it is built for "+spelling)
		}
	}
}
