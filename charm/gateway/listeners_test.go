package gateway

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// behaviour says what the objects have the two ports do: "routes", "redirect"
// or "closed".
func (w *world) behaviour() (http, https string) {
	http, https = "closed", "closed"
	for _, ref := range []kube.Ref{istioGatewayRef, apiGatewayRef} {
		if !w.exists(ref) {
			continue
		}
		var spec struct {
			Servers   []struct{ Port struct{ Protocol string } }
			Listeners []struct {
				Protocol      string
				AllowedRoutes struct{ Namespaces struct{ From string } }
			}
		}
		require.NoError(w, json.Unmarshal([]byte(w.spec(ref)), &spec))
		open := map[string]bool{}
		for _, server := range spec.Servers {
			open[server.Port.Protocol] = true
		}
		for _, listener := range spec.Listeners {
			open[listener.Protocol] = listener.AllowedRoutes.Namespaces.From == "All"
		}
		if open["HTTP"] {
			http = "routes"
		}
		if open["HTTPS"] {
			https = "routes"
		}
	}
	if strings.Contains(strings.Join(w.names(), " "), "-redirect") {
		require.Equal(w, "closed", http, "HTTP both redirects and carries routes")
		http = "redirect"
	}
	return http, https
}

func TestWhatEachPortDoes(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		certificate, redirect, requireTLS, requireAuth bool
		http, https                                    string
	}{
		{false, true, false, false, "routes", "closed"},
		{false, false, false, false, "routes", "closed"},
		{false, true, true, false, "redirect", "closed"},
		{false, false, true, false, "redirect", "closed"},
		{true, true, false, false, "redirect", "routes"},
		{true, true, true, false, "redirect", "routes"},
		{true, false, false, false, "routes", "routes"},
		{true, false, true, false, "closed", "routes"},
		{false, true, false, true, "closed", "closed"},
		{true, true, false, true, "closed", "closed"},
	} {
		for _, kind := range []string{"istio", "gateway-api"} {
			t.Run(fmt.Sprintf("%s %+v", kind, test), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, 1, settings{
					"gateway-kind": kind, "redirect-http": test.redirect, "require-tls": test.requireTLS, "require-auth": test.requireAuth,
				})
				if test.certificate {
					w.secure()
				}
				http, https := w.behaviour()
				assert.Equal(t, test.http, http)
				assert.Equal(t, test.https, https)
			})
		}
	}
}
