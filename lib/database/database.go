// Package database implements the requirer of the postgresql_client and
// mysql_client interfaces, over which a charm gets a database and a user for it.
// The two have the same data.
//
// Call [Requirer.Ask] in every hook, on every unit. It leaves to the leader what
// is the leader's, and writes only what changed. A new password or primary wakes
// the charm, which then gets it from the same call.
package database

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Request says which database a charm wants. It is sent once, when the relation
// is new; a change takes effect in the next relation.
type Request struct {
	// Name is the database's name. The default is the application's, with
	// underscores for hyphens.
	Name string
	// Roles are extra roles for the user, such as "admin".
	Roles []string
	// External asks for addresses that can be reached from outside the
	// provider's cluster.
	External bool
}

// Connection is how to reach a database. Only Status is set until it is Ready.
// Printing or logging it leaves out the password.
type Connection struct {
	// Status is active once the connection is ready, and otherwise says what is
	// missing. A charm that cannot do without a database reports it.
	Status juju.Status

	// Name is the database's name, which the provider may have changed.
	Name               string
	Username, Password string
	// Host and Port are those of the first of Endpoints. For a Unix socket, Host
	// is its path and Port is zero.
	Host string
	Port int
	// Endpoints take writes, and ReadOnlyEndpoints do not. Each is host:port.
	Endpoints, ReadOnlyEndpoints []string
	// TLS is whether the server offers TLS. CA holds its roots as PEM, if given.
	TLS bool
	CA  string
	// Version is the server's, if given.
	Version string
}

// Ready reports whether the database can be used.
func (c Connection) Ready() bool { return c.Status.Level == juju.LevelActive }

// URL returns the connection, password included, as a URL with a scheme such as
// "postgresql" or "mysql". It is empty until the connection is ready.
func (c Connection) URL(scheme string) string {
	if !c.Ready() {
		return ""
	}
	u := url.URL{Scheme: scheme, User: url.UserPassword(c.Username, c.Password), Host: c.address(), Path: "/" + c.Name}
	if c.Port == 0 {
		u.Host, u.RawQuery = "localhost", url.Values{"socket": {c.Host}}.Encode()
	}
	return u.String()
}

func (c Connection) address() string {
	if c.Port == 0 {
		return c.Host
	}
	return net.JoinHostPort(c.Host, strconv.Itoa(c.Port))
}

// String describes the connection without its password.
func (c Connection) String() string {
	if !c.Ready() {
		return "no database"
	}
	return fmt.Sprintf("database %s at %s as %s", c.Name, c.address(), c.Username)
}

// GoString keeps the password out of %#v.
func (c Connection) GoString() string { return c.String() }

// LogValue keeps the password out of logs.
func (c Connection) LogValue() slog.Value { return slog.StringValue(c.String()) }

// Requirer is the application's side.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata. Give it a
	// limit of 1.
	Endpoint string
}

// Ask makes the request on the oldest relation and returns its answer. It never
// turns to another relation, which would have other data in its database.
//
// An error means that nothing is known, so return it and leave the workload as
// it is. Unusable data from the provider gives one that matches errors.NotValid
// and is a blocked [juju.Status].
func (r Requirer) Ask(ctx context.Context, h *juju.Hook, request Request) (Connection, error) {
	relations, err := h.Relations(ctx, r.Endpoint)
	if err != nil {
		return Connection{}, err
	}
	if len(relations) == 0 {
		return Connection{Status: juju.Blocked("no database; integrate %s:%s with one", h.Unit.App(), r.Endpoint)}, nil
	}
	request.Name = cmp.Or(request.Name, defaultName(h.Unit.App()))
	if err := send(ctx, h, relations[0], request); err != nil {
		return Connection{}, err
	}
	return receive(ctx, h, relations[0], request.Name)
}
