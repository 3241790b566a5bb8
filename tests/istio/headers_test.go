//go:build istio

package istio

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// removedBeforeCheck lists the request headers that a chain's filters remove
// before ext_authz runs. A later removal would take the authenticator's value too.
func (c chain) removedBeforeCheck() (names []string, err error) {
	for _, filter := range c.http.GetHttpFilters() {
		if filter.GetName() == c.authzName {
			break
		}
		mutation, err := unpack[mutationv3.HeaderMutation](filter.GetTypedConfig())
		if err != nil {
			return nil, err
		}
		for _, change := range mutation.GetMutations().GetRequestMutations() {
			names = append(names, strings.ToLower(change.GetRemove()))
		}
	}
	return names, nil
}

// Envoy's ext_authz sets the headers that the authenticator's answer has, and
// leaves any other as the client sent it.
func TestAClientsOwnIdentityHeadersAreRemovedOnEveryChain(t *testing.T) {
	t.Parallel()
	onEach(t, []installation{istioctl, gatewayAPI}, func(t *testing.T, in installation) {
		m, pages := newThreeSites(t, in, jujutest.Config{})
		m.deployApplication("login")
		m.relateWith("sso", "provides", "forward_auth", "forward-auth", juju.Databag{
			"decisions_address": "http://login." + m.Name() + ".svc.cluster.local:8080", "app_names": `["shop"]`,
			"headers": `["X-User", "Authorization", "X-Groups", "Cookie"]`,
		})
		m.expect("https://"+pages["shop"], "login:8080 then shop:8080 /x")
		m.awaitProxy(func(p proxy) error {
			if len(p.chains) != 4 {
				return fmt.Errorf("there are %d chains", len(p.chains))
			}
			for _, c := range p.chains {
				// The authenticator needs the client's credentials.
				if removed, err := c.removedBeforeCheck(); err != nil || !slices.Equal(removed, []string{"x-user", "x-groups"}) {
					return errors.Join(err, fmt.Errorf("the chain for %v on port %d removes %v", c.serverNames, c.port, removed))
				}
			}
			return nil
		})
		m.expectNoFindings()
	})
}
