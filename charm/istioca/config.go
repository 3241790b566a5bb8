package istioca

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/field"
)

// config is the options, checked. An invalid one changes nothing: cacerts stays
// where it is and is still renewed, and a change of root pauses.
type config struct {
	namespace namespaceOption
	// overlap is nil while root-overlap is invalid.
	overlap *time.Duration
	// timeout is 0, which means the default, while api-timeout is invalid.
	timeout time.Duration
}

// namespaceOption is istio-namespace. A valid, empty name means the model's.
type namespaceOption struct {
	name  string
	valid bool
}

func (r *run) readConfig(ctx context.Context) (config, error) {
	var given struct {
		Namespace string `json:"istio-namespace"`
		Overlap   string `json:"root-overlap"`
		Timeout   string `json:"api-timeout"`
	}
	if err := r.hook.Config(ctx, &given); err != nil {
		return config{}, err
	}
	var problems option.Problems
	c := config{
		namespace: option.Parse(&problems, "istio-namespace", parseNamespace, given.Namespace),
		overlap:   option.Parse(&problems, "root-overlap", parseOverlap, given.Overlap),
		timeout:   option.Parse(&problems, "api-timeout", option.ParseTimeout, given.Timeout),
	}
	r.report(problems...)
	return c, nil
}

func parseNamespace(text string) (namespaceOption, error) {
	name := strings.ToLower(field.Trim(text))
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return namespaceOption{}, fmt.Errorf("%q is not the name of a namespace, such as istio-system", name)
	}
	return namespaceOption{name: name, valid: true}, nil
}

func parseOverlap(text string) (*time.Duration, error) {
	overlap, err := duration.Parse(text)
	if err != nil {
		return nil, err
	}
	return &overlap, nil
}
