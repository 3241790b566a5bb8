package stories

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
	"github.com/gateway-tls/gateway-tls/tests/rig/need"
)

// TestTheWebApplicationStory runs examples/web-app under minijuju, with a real
// Pebble and its sample server. It needs no cluster. The story has more commands:
//
//	visit PATH REGEXP   wait until the server's answer, or the error, matches
//	forwarded REGEXP    wait until what Pebble has sent to $LOKI matches
//	database up|down    accept or refuse connections at $DATABASE
//	notices REGEXP      fire update-status until the charm's status matches
func TestTheWebApplicationStory(t *testing.T) {
	t.Parallel()
	if *onMicroK8s {
		t.Skip("the sample server has no image")
	}
	need.Program(t, "pebble")
	need.Program(t, "sample-server")
	juju := func(t testing.TB) *jujucli.Client { return need.Minijuju(t, "") }
	p := &platform{ctx: t.Context(), juju: juju, patience: rig.Patience, sweep: func(context.Context, *story) error { return nil }}

	w := &webApp{listen: tooltest.ReserveAddress(t), databaseAddress: tooltest.ReserveAddress(t)}
	p.webApp = w
	loki := httptest.NewServer(http.HandlerFunc(w.receiveLogs))
	t.Cleanup(loki.Close)

	all := commands()
	all["visit"], all["forwarded"] = bind(2, (*story).visit), bind(1, (*story).forwarded)
	all["database"], all["notices"] = bind(1, (*story).setDatabase), bind(1, (*story).notices)
	vars := []string{"WEB_APP=" + charm(t, "web-app"), "LISTEN=" + w.listen, "DATABASE=" + w.databaseAddress, "LOKI=" + loki.URL}
	testscript.Run(t, testscript.Params{Dir: "testdata/web-app", Cmds: all, Setup: p.setup(vars)})
}

// webApp is what surrounds the web application: its clients, and stand-ins for
// the servers of PostgreSQL and Loki.
type webApp struct {
	listen, databaseAddress string
	database                net.Listener

	mu   sync.Mutex
	logs strings.Builder
}

func (s *story) visit(ctx context.Context, _ *testscript.TestScript, args []string) error {
	return awaitMatch(ctx, args[1], func(ctx context.Context) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.platform.webApp.listen+args[0], nil)
		if err != nil {
			return "", err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err.Error(), nil
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return fmt.Sprintf("%d %s", response.StatusCode, body), err
	})
}

func (w *webApp) receiveLogs(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // What is cut short will not match.
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprintf(&w.logs, "%s %s\n", r.URL.Path, body)
}

func (s *story) forwarded(ctx context.Context, _ *testscript.TestScript, args []string) error {
	w := s.platform.webApp
	return awaitMatch(ctx, args[0], func(context.Context) (string, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.logs.String(), nil
	})
}

func (s *story) setDatabase(_ context.Context, _ *testscript.TestScript, args []string) error {
	w := s.platform.webApp
	if args[0] == "down" {
		return w.database.Close()
	}
	listener, err := net.Listen("tcp", w.databaseAddress)
	if err != nil {
		return err
	}
	w.database = listener
	s.t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return nil
}

// notices stands in for the hooks by which Juju tells of a check, which minijuju does not send.
func (s *story) notices(ctx context.Context, _ *testscript.TestScript, args []string) error {
	return awaitMatch(ctx, args[0], func(ctx context.Context) (string, error) {
		if _, err := s.model.Run(ctx, "sim", "fire", "web-app/0", "update-status"); err != nil {
			return "", err
		}
		return s.model.Run(ctx, "status", "web-app")
	})
}
