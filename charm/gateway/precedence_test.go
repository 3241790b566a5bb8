package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/inventory"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func (w *world) routeAt(name, prefix string) link {
	w.putBackend(namespace, name, 80)
	return w.requirer(name, "ingress").send(juju.Databag{"_supported_versions": "[v1]", "data": fmt.Sprintf("{service: %s, port: 80, prefix: %s}", name, prefix)})
}

// firstMatch follows Istio: the first rule that matches wins, and "/" comes last.
func firstMatch(services []virtualService, path string) string {
	var catchAll string
	for _, service := range services {
		for _, s := range service.on(served{}) {
			if s.path == "/" {
				catchAll = cmp.Or(catchAll, s.answer)
			} else if strings.HasPrefix(path, s.path) {
				return s.answer
			}
		}
	}
	return catchAll
}

func TestOnIstioTheLongestPrefixWinsInAnyOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, nil)
	expect := func(want map[string]string) {
		t.Helper()
		services := objectsOf[virtualService](w, istioGroup, "VirtualService")
		for range 2 {
			for range services {
				for path, service := range want {
					require.Equal(t, service, firstMatch(services, path), path)
				}
				services = append(services[1:], services[0])
			}
			slices.Reverse(services)
		}
		w.writes()
		w.fire("update-status")
		assert.Empty(t, w.writes())
	}
	w.routeAt("root", "/")
	short := w.routeAt("short", "/a")
	shortRef := short.routeRef(virtualServiceKind, namespace, "gateway-tls-short")
	alone := w.spec(shortRef)
	longest, long := w.routeAt("longest", "/a/b/c/"), w.routeAt("long", "/a/b/")
	w.routeAt("apart", "/z/")
	expect(map[string]string{"/x": "root", "/a/x": "short", "/a/b/x": "long", "/a/b/c/x": "longest", "/z/x": "apart"})

	unreadable := func(l link) jujutest.Fault {
		return jujutest.OnCall(func(_ int, call juju.Call) error {
			if call.Tool == "relation-get" && slices.Contains(call.Args, fmt.Sprint("ingress:", l.ID())) {
				return &juju.ToolError{Tool: call.Tool, Code: 1, Message: "connection is shut down"}
			}
			return nil
		})
	}
	for _, l := range []link{short, long, longest} {
		w.fire("update-status", unreadable(l))
		require.Contains(t, w.status(), "cannot read")
		assert.Empty(t, w.writes(), "a relation that cannot be read keeps its place")
	}

	require.NoError(t, long.Remove())
	w.settleWith(unreadable(short))
	assert.NotContains(t, w.spec(shortRef), "long.", "a removed application gets no request through a copy")
	expect(map[string]string{"/a/b/x": "short", "/a/b/c/x": "longest"})
	longest.remove()
	assert.Equal(t, alone, w.spec(shortRef))
}

func TestACopiedRuleIsCheckedExactlyAsItsOriginal(t *testing.T) {
	t.Parallel()
	for _, protected := range []string{"short", "long"} {
		w := newWorld(t, 1, nil)
		w.routeAt("short", "/a")
		w.routeAt("long", "/a/b")
		w.authenticator().send(forwardAuthOffer(`["` + protected + `"]`))
		rules := 0
		for _, service := range objectsOf[struct {
			Spec struct {
				HTTP []struct {
					Name  string
					Route []struct{ Destination struct{ Host string } }
				}
			}
		}](w, istioGroup, "VirtualService") {
			for _, rule := range service.Spec.HTTP {
				rules++
				exempt := rule.Name != "" && strings.Contains(w.spec(filterRef), strconv.Quote(rule.Name))
				assert.Equal(t, !strings.HasPrefix(rule.Route[0].Destination.Host, protected+"."), exempt, "%+v", rule)
			}
		}
		assert.Equal(t, 3, rules)
	}
}

func TestSomeoneElsesRouteThatTakesOursIsNamed(t *testing.T) {
	t.Parallel()
	istio := func(gateway, host, match string) string {
		return fmt.Sprintf(`{"gateways": [%q], "hosts": [%q], "http": [{"match": [%s], "route": [{}]}]}`, gateway, host, match)
	}
	api := func(section, hosts, match string) string {
		return fmt.Sprintf(`{"parentRefs": [{"name": "istio-gateway", "namespace": "kubeflow", "sectionName": %q}], "hostnames": [%s], "rules": [{"matches": [%s]}]}`, section, hosts, match)
	}
	const ours, taken = "kubeflow/istio-gateway", "takes the requests for /a/b/ first; narrow or remove it"
	for name, test := range map[string]struct {
		kind, spec, hosts string
		younger           bool
		want              string
	}{
		"an older, shorter prefix":   {kind: "istio", spec: istio(ours, "*", `{"uri": {"prefix": "/a"}}`), want: taken},
		"a younger one":              {kind: "istio", spec: istio(ours, "*", `{"uri": {"prefix": "/a"}}`), younger: true},
		"a longer prefix":            {kind: "istio", spec: istio(ours, "*", `{"uri": {"prefix": "/a/b/c"}}`)},
		"a catch-all":                {kind: "istio", spec: istio(ours, "*", ``)},
		"only with a header":         {kind: "istio", spec: istio(ours, "*", `{"uri": {"prefix": "/a"}, "headers": {"x": {}}}`)},
		"on another Gateway":         {kind: "istio", spec: istio(ours+"-2", "*", `{"uri": {"prefix": "/a"}}`)},
		"for another host":           {kind: "istio", spec: istio(ours, "other.example", ``)},
		"for the host in the URL":    {kind: "istio", spec: istio(ours, "shop.example", `{"uri": {"prefix": "/z"}}`), younger: true, want: "names the host shop.example"},
		"a catch-all on its host":    {kind: "istio", spec: istio(ours, "shop.example", ``), hosts: "shop.example: web", want: "takes the requests for shop.example/ first"},
		"the same prefix, older":     {kind: "gateway-api", spec: api("https", ``, `{"path": {"value": "/a/b"}}`), want: taken},
		"the same prefix, younger":   {kind: "gateway-api", spec: api("https", ``, `{"path": {"value": "/a/b"}}`), younger: true},
		"a shorter prefix":           {kind: "gateway-api", spec: api("https", ``, `{"path": {"value": "/a"}}`)},
		"only for a method":          {kind: "gateway-api", spec: api("https", ``, `{"path": {"value": "/a/b"}, "method": "PUT"}`)},
		"on another listener":        {kind: "gateway-api", spec: api("theirs", ``, `{"path": {"value": "/a/b"}}`)},
		"naming the host in the URL": {kind: "gateway-api", spec: api("https", `"*.example"`, `{"path": {"value": "/"}}`), younger: true, want: taken},
		"older on its host":          {kind: "gateway-api", spec: api("https", `"shop.example"`, `{"path": {"value": "/"}}`), hosts: "shop.example: web", want: "takes the requests for shop.example/ first"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWatchedWorld(t, test.kind)
			w.secure()
			w.configure(settings{"hosts": test.hosts})
			ref := httpRouteKind.Ref("other", "theirs")
			if test.kind == "istio" {
				ref = virtualServiceKind.Ref("other", "theirs")
			}
			steps := []func(){func() { w.cluster.Put(ref, inventory.WithSpec(json.RawMessage(test.spec))) }, func() { w.routeAt("web", "/a/b/") }}
			if test.younger {
				slices.Reverse(steps)
			}
			for _, step := range steps {
				step()
				w.jump(time.Second)
			}
			if test.want == "" {
				assert.Equal(t, secureStatus, w.look())
			} else {
				assert.Contains(t, w.look(), "blocked: web is not served: "+ref.String()+" "+test.want)
			}
		})
	}
}
