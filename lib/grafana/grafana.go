// Package grafana implements the provider of the grafana_dashboard interface,
// over which a charm gives Grafana its dashboards.
//
// Call [Provider.Publish] in every hook, on every unit. It leaves to the leader
// what is the leader's, and writes only what changed.
package grafana

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/topology"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Dashboard is one dashboard.
type Dashboard struct {
	// Name tells the charm's dashboards apart. Grafana does not show it.
	Name string
	// JSON is the dashboard as Grafana exports it, usually an embedded file. Its
	// data sources are ${prometheusds} and ${lokids}. Of all the dashboards with
	// one uid Grafana shows one; without a uid it gets one of this charm's own.
	JSON []byte
	// Unfiltered keeps Grafana from adding menus for model, application and unit,
	// and confining the queries to them. The menus list only what is scraped, so
	// set it for series that come from recording rules alone.
	Unfiltered bool
}

// Provider is the side that has the dashboards.
type Provider struct {
	// Endpoint is the name under "provides" in the charm's metadata.
	Endpoint string
}

// Publish sends the dashboards on every relation, in place of those before.
//
// An unusable one leaves the earlier ones standing, and gives an error that
// matches errors.NotValid and is a blocked [juju.Status], so the charm can
// simply return it.
func (p Provider) Publish(ctx context.Context, h *juju.Hook, dashboards ...Dashboard) error {
	if err := validate(dashboards); err != nil {
		return field.Blocked("cannot publish on %s: %v", p.Endpoint, err)
	}
	relations, err := h.Relations(ctx, p.Endpoint)
	if len(relations) == 0 {
		return err
	}
	if leads, err := h.IsLeader(ctx); !leads {
		return err
	}
	where := topology.Of(h)
	for _, relation := range relations {
		err = errors.Join(err, send(ctx, relation, where, dashboards))
	}
	return err
}

func validate(dashboards []Dashboard) error {
	for i, dashboard := range dashboards {
		switch {
		case dashboard.Name == "":
			return field.Invalid("dashboard %d needs a name", i+1)
		case slices.ContainsFunc(dashboards[:i], func(other Dashboard) bool { return other.Name == dashboard.Name }):
			return field.Invalid("two dashboards have the name %q; give each its own", dashboard.Name)
		case !json.Valid(dashboard.content()) || dashboard.content()[0] != '{':
			return field.Invalid("dashboard %q is not a JSON object; export it from Grafana again", dashboard.Name)
		}
	}
	return nil
}

// content is the JSON without the byte-order mark that some editors add.
func (d Dashboard) content() []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(d.JSON, []byte("\ufeff")))
}

// The interface's shapes.
type (
	appData struct {
		Dashboards bundle `json:"dashboards" databag:"json"`
	}
	bundle struct {
		Templates map[string]template `json:"templates"`
		UUID      string              `json:"uuid"`
	}
	template struct {
		Charm     string            `json:"charm"`
		Content   []byte            `json:"content"` // xz, which JSON spells in base64
		Topology  map[string]string `json:"juju_topology"`
		Dropdowns bool              `json:"inject_dropdowns"`
		AltUID    string            `json:"dashboard_alt_uid"`
	}
)

// send compresses nothing if the relation has these dashboards already. Grafana
// ignores the uuid, so it holds a digest by which send recognizes them.
func send(ctx context.Context, relation *juju.Relation, where topology.Topology, dashboards []Dashboard) error {
	ours, err := relation.AppData(ctx)
	if err != nil {
		return err
	}
	id := digest(where, dashboards)
	if strings.HasSuffix(ours["dashboards"], `"uuid":"`+id+`"}`) {
		return nil
	}
	wanted := bundle{Templates: map[string]template{}, UUID: id}
	for _, dashboard := range dashboards {
		if wanted.Templates["file:"+dashboard.Name], err = dashboard.template(where); err != nil {
			return err
		}
	}
	data, err := juju.EncodeDatabag(appData{wanted})
	if err != nil {
		return err
	}
	return relation.SetAppData(ctx, data)
}

// digest leaves the unit out, so that a new leader has nothing to write.
func digest(where topology.Topology, dashboards []Dashboard) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", where.ID(), where.Charm)
	for _, dashboard := range dashboards {
		fmt.Fprintf(hash, "%q %t %x", dashboard.Name, dashboard.Unfiltered, sha256.Sum256(dashboard.content()))
	}
	sum := hash.Sum(nil)
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func (d Dashboard) template(where topology.Topology) (template, error) {
	var compressed bytes.Buffer
	writer, err := xz.WriterConfig{DictCap: 1 << 18}.NewWriter(&compressed)
	if err == nil {
		_, err = writer.Write(d.content())
		err = cmp.Or(err, writer.Close())
	}
	if err != nil {
		return template{}, fmt.Errorf("cannot compress dashboard %q: %w", d.Name, err)
	}
	uid := sha256.Sum256([]byte(where.Charm + "/" + d.Name))
	t := template{
		Charm: where.Charm, Content: compressed.Bytes(), AltUID: fmt.Sprintf("%x", uid[:8]),
		Topology: map[string]string{}, Dropdowns: !d.Unfiltered,
	}
	if t.Dropdowns {
		t.Topology = map[string]string{"model": where.Model, "model_uuid": where.ModelUUID, "application": where.Application, "unit": where.Unit}
	}
	return t, nil
}
