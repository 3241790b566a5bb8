package ingress

import (
	"encoding/json"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/testing/wiretest"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func TestCapturedRequests(t *testing.T) {
	t.Parallel()
	want := map[string]Route{
		"sdi-requirer-v1":                 {KubeflowV1, "jupyter-ui", "kubeflow", 5000, HTTP, "/jupyter", "/"},
		"sdi-requirer-v2":                 {KubeflowV2, "minio", "storage", 9001, HTTP, "/minio/", "/minio/"},
		"traefik-v1-requirer-app":         {TraefikV1, "app", "kubeflow", 8080, HTTP, "/kubeflow-app", "/"},
		"traefik-v2-requirer-app":         {TraefikV2, "app", "kubeflow", 8080, HTTPS, "/kubeflow-app", "/"},
		"traefik-v2-requirer-app-minimal": {TraefikV2, "app", "kubeflow", 8080, HTTP, "/kubeflow-app", "/kubeflow-app"},
	}
	got := map[string]Route{}
	for _, capture := range wiretest.Glob(t, "ingress/*requirer-*") {
		if capture.Side == "requirer app" {
			got[capture.Name] = decodeRequest(capture.Databag, "kubeflow").Route
		}
	}
	assert.Equal(t, want, got)
}

func TestCapturedAnswers(t *testing.T) {
	t.Parallel()
	const address = "https://gateway.example.com/kubeflow-app"
	for name, form := range map[string]Form{"traefik-v1-provider": TraefikV1, "traefik-v2-provider": TraefikV2} {
		theirs := wiretest.Load(t, "ingress/"+name).Databag
		got, err := decodeURL(theirs)
		require.NoError(t, err)
		assert.Equal(t, address, got)

		ours, err := encodeURL(address, form)
		require.NoError(t, err)
		assert.YAMLEq(t, theirs[urlKey], ours)
		assert.Equal(t, form == TraefikV2, json.Valid([]byte(ours)))
	}
	version, err := kubeflowVersions().Agree(wiretest.Load(t, "ingress/sdi-provider").Databag)
	require.NoError(t, err)
	assert.Equal(t, 2, version)
}

func TestOurDataMeetsTheSchemas(t *testing.T) {
	t.Parallel()
	validate := func(schema string, document any) {
		t.Helper()
		text, err := json.Marshal(document)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &document))
		assert.NoError(t, wiretest.Schema(t, schema).Validate(document), schema)
	}
	fromYAML := func(text string) (document any) {
		require.NoError(t, yaml.Unmarshal([]byte(text), &document))
		return document
	}

	app, unit, err := Options{Port: 8080}.encode("app/0", "kubeflow")
	require.NoError(t, err)
	validate("ingress-v2-requirer", map[string]any{"app": stored(app), "unit": unit})
	assert.EqualValues(t, wiretest.Load(t, "ingress/traefik-v2-requirer-app-minimal").Databag, stored(app))
	assert.Equal(t, wiretest.Load(t, "ingress/traefik-v2-requirer-unit").Databag[hostKey], unit[hostKey])

	app, _, err = Options{Service: "123", Port: 80, Prefix: "/a"}.encode("app/0", "on")
	require.NoError(t, err)
	validate("sdi-ingress-v1-requirer", fromYAML(app["data"]))
	validate("sdi-ingress-v2-requirer", fromYAML(app["data"]))

	v1, err := encodeURL("https://[2001:db8::1]:8443/m-app", TraefikV1)
	require.NoError(t, err)
	validate("ingress-v1-provider", map[string]any{"app": map[string]any{urlKey: fromYAML(v1)}})
	v2, err := encodeURL("https://[2001:db8::1]:8443/m-app", TraefikV2)
	require.NoError(t, err)
	validate("ingress-v2-provider", map[string]any{"app": map[string]any{urlKey: v2}})
}

// stored returns what Juju would keep of a databag.
func stored(data juju.Databag) juju.Databag {
	maps.DeleteFunc(data, func(_, value string) bool { return value == "" })
	return data
}

func kubeflow(data string) juju.Databag {
	return juju.Databag{"_supported_versions": "- v1\n", "data": data}
}

func withPrefix(prefix string) juju.Databag {
	quoted, _ := json.Marshal(prefix)
	return kubeflow("service: web\nport: 80\nprefix: " + string(quoted))
}

func traefik(key, value string) juju.Databag {
	data := juju.Databag{"model": `"m"`, "name": `"web"`, "port": "80"}
	data[key] = value
	return data
}

func TestNothingAskedYet(t *testing.T) {
	t.Parallel()
	for _, theirs := range []juju.Databag{nil, kubeflow(""), kubeflow("{}\n"), kubeflow("null"), {"data": "port: 80"}, {"other": "1"}} {
		assert.Equal(t, Request{State: Pending}, decodeRequest(theirs, "m"), "%v", theirs)
	}
}

func TestSpellingMakesNoDifference(t *testing.T) {
	t.Parallel()
	for name, pair := range map[string][2]juju.Databag{
		"CRLF and a byte order mark":     {withPrefix("/a"), kubeflow("\ufeffservice: web\r\nport: 80\r\nprefix: /a\r\n")},
		"quoted port and stray spaces":   {withPrefix("/a"), kubeflow("service: ' web'\nport: '80'\nprefix: '/a '")},
		"JSON, nulls and unknown keys":   {withPrefix("/a"), kubeflow(`{"service":"web","port":80,"prefix":"/a","rewrite":null,"x":[1]}`)},
		"Python's True":                  {traefik("strip-prefix", "true"), traefik("strip-prefix", "True")},
		"null for a default":             {traefik("scheme", `"http"`), traefik("strip-prefix", "null")},
		"keys that only Traefik acts on": {traefik("port", `"80"`), traefik("healthcheck_params", `{"path": "/"}`)},
		"keys left by an earlier form":   {withPrefix("/a"), {"name": `"old"`, "_supported_versions": "[v1]", "data": withPrefix("/a")["data"]}},
	} {
		clean := decodeRequest(pair[0], "m")
		assert.Equal(t, Ready, clean.State, name)
		assert.Equal(t, clean, decodeRequest(pair[1], "m"), name)
	}
}

func TestBadRequestsSayWhy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		theirs juju.Databag
		want   string
	}{
		{juju.Databag{"_supported_versions": "- v0\n"}, "no common version"},
		{juju.Databag{"_supported_versions": "- v2\n", "data": withPrefix("/a")["data"]}, "namespace is missing"},
		{kubeflow("- a list"), "must be a YAML mapping"},
		{kubeflow("port: 1\nport: 2"), "each key once"},
		{kubeflow("x: " + strings.Repeat("a", 1<<20)), "the limit is 16384"},
		{kubeflow("service: web\nprefix: /a"), "port is missing"},
		{kubeflow("service: web\nprefix: /a\nport: 80.5"), `port "80.5" must be a number`},
		{kubeflow("service: [web]\nprefix: /a\nport: 80"), "service must be a single value"},
		{kubeflow("service: web.example.com\nprefix: /a\nport: 80"), `service "web.example.com" must be`},
		{kubeflow("service: web\nprefix: /a\nport: 80\nrewrite: b"), `rewrite "b" must start with a slash`},
		{withPrefix(""), "prefix is missing"},
		{withPrefix("/a b"), "must percent-encode"},
		{withPrefix("/a?b"), "must percent-encode"},
		{withPrefix("/a\nb"), "must percent-encode"},
		{withPrefix("/100%"), "must percent-encode"},
		{withPrefix("//a"), "no empty, . or .. segment"},
		{withPrefix("/a/.."), "no empty, . or .. segment"},
		{withPrefix("/a%2Fb"), "no encoded slash"},
		{withPrefix("/" + strings.Repeat("a", maxPath)), "the limit is 1024"},
		{traefik("model", ""), "model is missing"},
		{traefik("name", `"Web"`), `name "Web" must be`},
		{traefik("port", "0"), "port 0 must be from 1 to 65535"},
		{traefik("port", "65536"), "port 65536 must be"},
		{traefik("scheme", `"ftp"`), "must be http, https or h2c"},
		{traefik("strip-prefix", "maybe"), "must be true or false"},
		{juju.Databag{"port": "80"}, "name is missing"},
	} {
		got := decodeRequest(c.theirs, "m")
		assert.Equal(t, Invalid, got.State, c.want)
		assert.ErrorContains(t, got.Err, c.want)
		assert.ErrorIs(t, got.Err, errors.NotValid)
		assert.Zero(t, got.Route)
	}
}

func TestBadOptionsSayWhy(t *testing.T) {
	t.Parallel()
	for want, options := range map[string]Options{
		"port 0 must be":          {},
		"rewrite needs a prefix":  {Port: 80, Rewrite: "/"},
		"only scheme is http":     {Port: 80, Prefix: "/a", Scheme: HTTPS},
		"not both":                {Port: 80, Prefix: "/a", Rewrite: "/b", StripPrefix: true},
		"must start with a slash": {Port: 80, Prefix: "a"},
	} {
		_, _, err := options.encode("web/0", "m")
		assert.ErrorContains(t, err, want)
	}
}

func TestBadURLsSayWhy(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"https://example.com":              "must be a mapping with a url",
		`{"url": "example.com/a"}`:         "must start with http://",
		`{"url": "https:///a"}`:            "name a host",
		strings.Repeat("a", maxURLValue+1): "the limit is 4096",
	} {
		_, err := decodeURL(juju.Databag{urlKey: value})
		assert.ErrorContains(t, err, want)
	}
}

// requireSound checks that a request is refused in one short line, or else is a
// route that survives being asked for again.
func requireSound(t *testing.T, request Request) {
	if request.State == Invalid {
		require.ErrorIs(t, request.Err, errors.NotValid)
		require.NotContains(t, request.Err.Error(), "\n")
		require.Less(t, len(request.Err.Error()), 300)
	}
	if request.State != Ready {
		require.Zero(t, request.Route)
		return
	}
	route := request.Route
	parsed, err := url.Parse("http://gateway" + route.Prefix)
	require.NoError(t, err)
	require.Equal(t, "gateway", parsed.Host)
	require.Empty(t, parsed.RawQuery+parsed.Fragment)

	options := Options{Service: route.Service, Port: route.Port, Prefix: route.Prefix, Rewrite: route.Rewrite}
	if route.Form.IsTraefik() {
		options = Options{Service: route.Service, Port: route.Port, Scheme: route.Scheme, StripPrefix: route.Rewrite == "/"}
	}
	app, _, err := options.encode("web/0", route.Namespace)
	require.NoError(t, err)
	again := decodeRequest(app, "elsewhere").Route
	again.Form = route.Form
	require.Equal(t, route, again)
}

func FuzzKubeflowRequest(f *testing.F) {
	f.Add("- v1\n", "service: web\nport: 80\nprefix: /a/\nrewrite: /\n")
	f.Add("[v2]", "{service: 'no', namespace: '0x1', port: 1, prefix: '/%41:'}")
	f.Fuzz(func(t *testing.T, versions, data string) {
		requireSound(t, decodeRequest(juju.Databag{"_supported_versions": versions, "data": data}, "m"))
	})
}

func FuzzTraefikRequest(f *testing.F) {
	f.Add(`"m"`, `"web"`, "80", `"h2c"`, "true")
	f.Add("m", "web", "8080", "", "")
	f.Fuzz(func(t *testing.T, model, name, port, scheme, strip string) {
		requireSound(t, decodeRequest(juju.Databag{modelKey: model, nameKey: name, portKey: port, schemeKey: scheme, stripKey: strip}, "m"))
	})
}

func FuzzURL(f *testing.F) {
	f.Add(`{"url": "https:\/\/example.com/a"}`)
	f.Add("url: http://[::1]:80/a\n")
	f.Fuzz(func(t *testing.T, value string) {
		address, err := decodeURL(juju.Databag{urlKey: value})
		if err != nil {
			require.ErrorIs(t, err, errors.NotValid)
			require.Empty(t, address)
		}
		require.Regexp(t, `^((?i)https?://[^ \n]+)?$`, address)
	})
}
