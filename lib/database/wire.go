package database

import (
	"cmp"
	"context"
	"net"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/dataplatform"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func defaultName(app string) string { return strings.ReplaceAll(app, "-", "_") }

func (r Request) encode() juju.Databag {
	data := juju.Databag{
		"database":                   r.Name,
		"extra-user-roles":           strings.Join(r.Roles, ","),
		"external-node-connectivity": "",
		// The provider writes in clear whatever is not listed, and its URIs hold the password.
		"requested-secrets": `["username","password","tls","tls-ca","uris","read-only-uris"]`,
	}
	if r.External {
		data["external-node-connectivity"] = "true"
	}
	return data
}

// send never changes a request that stands. Some providers would ignore the
// change, and the hooks of others would fail on it.
func send(ctx context.Context, h *juju.Hook, relation *juju.Relation, request Request) error {
	if leads, err := h.IsLeader(ctx); !leads {
		return err
	}
	ours, err := relation.AppData(ctx)
	if err != nil || ours["database"] != "" {
		return err
	}
	return relation.SetAppData(ctx, request.encode())
}

const maxEndpoints = 64 << 10

func receive(ctx context.Context, h *juju.Hook, relation *juju.Relation, name string) (Connection, error) {
	theirs, err := dataplatform.Read(ctx, h, relation, "secret-user", "secret-tls")
	if err != nil {
		return Connection{}, err
	}
	if size := max(len(theirs["endpoints"]), len(theirs["read-only-endpoints"])); size > maxEndpoints {
		return Connection{}, field.Blocked("cannot use the database of %s: its endpoints are %d bytes long; the limit is %d", relation.RemoteApp, size, maxEndpoints)
	}
	c := Connection{
		Status: juju.Active(""), Name: cmp.Or(theirs["database"], requestedName(theirs), name),
		Username: theirs["username"], Password: theirs["password"],
		TLS: strings.EqualFold(theirs["tls"], "true"), CA: theirs["tls-ca"], Version: theirs["version"],
		Endpoints: endpoints(theirs["endpoints"]), ReadOnlyEndpoints: endpoints(theirs["read-only-endpoints"]),
	}
	if c.Username == "" || c.Password == "" || len(c.Endpoints) == 0 {
		return Connection{Status: delay(relation.RemoteApp, theirs)}, nil
	}
	if socket, ok := strings.CutPrefix(c.Endpoints[0], "file://"); ok {
		c.Host = socket
		return c, nil
	}
	host, port, _ := net.SplitHostPort(c.Endpoints[0])
	c.Host = host
	c.Port, err = field.ParsePort(port)
	if err != nil || host == "" {
		return Connection{}, field.Blocked("cannot use the database of %s: its endpoint %s is not host:port", relation.RemoteApp, field.Quote(c.Endpoints[0]))
	}
	return c, nil
}

// requestedName reads the provider's copy of the request. A provider need not name
// the database that it made, and a follower cannot read what the leader asked for.
func requestedName(theirs juju.Databag) string {
	var data struct {
		Request struct {
			Name string `json:"database"`
		} `json:"data" databag:"json"`
	}
	_ = theirs.Decode(&data) // A copy of another shape names nothing.
	return data.Request.Name
}

// endpoints splits a list, and gives an IPv6 address the brackets that providers
// leave out.
func endpoints(list string) []string {
	var all []string
	for _, endpoint := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		if strings.Count(endpoint, ":") > 1 && !strings.ContainsAny(endpoint, "[/") {
			last := strings.LastIndexByte(endpoint, ':')
			endpoint = net.JoinHostPort(endpoint[:last], endpoint[last+1:])
		}
		all = append(all, endpoint)
	}
	return all
}

// delay says why a provider has given no database, in its own words if it has any.
func delay(provider string, theirs juju.Databag) juju.Status {
	var data struct {
		Statuses []struct {
			Code       int    `json:"code"`
			Message    string `json:"message"`
			Resolution string `json:"resolution"`
		} `json:"status" databag:"json"`
	}
	_ = theirs.Decode(&data) // A status of another shape explains nothing.
	status := juju.Waiting("waiting for a database from %s", provider)
	for _, s := range data.Statuses {
		switch s.Code / 1000 {
		case 4: // The provider expects the trouble to end by itself.
			status = juju.Waiting("waiting for a database from %s: %s", provider, s.Message)
		case 5: // The provider has given up on this relation.
			return juju.Blocked("%s refused the database: %s; %s", provider, s.Message, cmp.Or(s.Resolution, "remove the relation and add it again"))
		}
	}
	return status
}
