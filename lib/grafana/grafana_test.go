package grafana_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/gateway-tls/gateway-tls/internal/testing/sidetest"
	"github.com/gateway-tls/gateway-tls/lib/grafana"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func publishing(dashboards ...grafana.Dashboard) juju.Charm {
	return func(ctx context.Context, h *juju.Hook) error {
		return grafana.Provider{Endpoint: sidetest.Endpoint}.Publish(ctx, h, dashboards...)
	}
}

type template struct {
	Charm     string            `json:"charm"`
	Content   []byte            `json:"content"`
	Topology  map[string]string `json:"juju_topology"`
	Dropdowns *bool             `json:"inject_dropdowns"`
	AltUID    string            `json:"dashboard_alt_uid"`
}

// received reads the data as Grafana's charm does, and decompresses each content.
func received(t *testing.T, out jujutest.Outcome) map[string]template {
	t.Helper()
	var data struct{ Templates map[string]template }
	require.NoError(t, json.Unmarshal([]byte(out.Relations[0].AppData["dashboards"]), &data))
	require.NotNil(t, data.Templates)
	for key, template := range data.Templates {
		reader, err := xz.NewReader(bytes.NewReader(template.Content))
		require.NoError(t, err)
		template.Content, err = io.ReadAll(reader)
		require.NoError(t, err)
		data.Templates[key] = template
	}
	return data.Templates
}

func TestDashboardsArriveCompressedWithTheirTopology(t *testing.T) {
	t.Parallel()
	code := publishing(
		grafana.Dashboard{Name: "load", JSON: []byte("\ufeff {\"title\": \"Löad\"}\r\n")},
		grafana.Dashboard{Name: "all", JSON: []byte(`{}`), Unfiltered: true})
	in := sidetest.Related(jujutest.RelationState{})
	got := received(t, sidetest.Run(t, code, in))
	require.Len(t, got, 2)
	load, all := got["file:load"], got["file:all"]
	assert.Equal(t, `{"title": "Löad"}`, string(load.Content))
	assert.Equal(t, "my-app", load.Charm)
	assert.Subset(t, load.Topology, map[string]string{"model": "test", "application": "my-app", "unit": "my-app/0"})
	assert.Equal(t, []*bool{new(true), new(false)}, []*bool{load.Dropdowns, all.Dropdowns})
	assert.Empty(t, all.Topology)
	assert.NotEqual(t, load.AltUID, all.AltUID)
	sidetest.Check(t, code, in)
}

func TestOnlyAChangedDashboardIsWrittenAgain(t *testing.T) {
	t.Parallel()
	first := grafana.Dashboard{Name: "a", JSON: []byte(`{"version": 1}`)}
	settled := sidetest.Run(t, publishing(first), sidetest.Related(jujutest.RelationState{})).State
	settled.Unit = 1
	assert.Empty(t, sidetest.Run(t, publishing(first), settled).Record.Writes, "not even by a new leader")

	for _, changed := range []grafana.Dashboard{{Name: "b", JSON: first.JSON}, {Name: "a", JSON: []byte(`{}`)}, {Name: "a", JSON: first.JSON, Unfiltered: true}} {
		got := received(t, sidetest.Run(t, publishing(changed), settled))
		require.Len(t, got, 1)
		assert.Equal(t, changed.JSON, got["file:"+changed.Name].Content)
		assert.Equal(t, !changed.Unfiltered, *got["file:"+changed.Name].Dropdowns)
	}
	assert.Empty(t, received(t, sidetest.Run(t, publishing(), settled)))
}

func TestAnUnusableDashboardLeavesTheEarlierOnes(t *testing.T) {
	t.Parallel()
	good := grafana.Dashboard{Name: "a", JSON: []byte(`{}`)}
	settled := sidetest.Run(t, publishing(good), sidetest.Related(jujutest.RelationState{})).State
	for want, bad := range map[string]grafana.Dashboard{
		"dashboard 2 needs a name":           {JSON: good.JSON},
		`two dashboards have the name "a"`:   good,
		`dashboard "b" is not a JSON object`: {Name: "b"},
		`dashboard "c" is not a JSON object`: {Name: "c", JSON: []byte("[]")},
	} {
		out := sidetest.Run(t, publishing(good, bad), settled)
		assert.Contains(t, out.Status.String(), "blocked: cannot publish on link: "+want)
		assert.Empty(t, out.Record.Writes)
	}
}
