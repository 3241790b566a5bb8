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
	// problems has a status for each invalid option.
	problems option.Problems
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
	var c config
	c.namespace = option.Parse(&c.problems, "istio-namespace", parseNamespace, given.Namespace)
	c.overlap = option.Parse(&c.problems, "root-overlap", parseOverlap, given.Overlap)
	c.timeout = option.Parse(&c.problems, "api-timeout", option.ParseTimeout, given.Timeout)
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
