package acme

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/words"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	challengePath = "/.well-known/acme-challenge/"
	tokenAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	// listenRetry is how soon the charm tries again after it could not listen.
	listenRetry = 30 * time.Second
)

// A responder answers HTTP-01 challenges until the hook ends. The answer to any
// token is that token and the account's thumbprint, which proves nothing for
// another account. So it also serves the challenges that a killed hook began.
type responder struct {
	server *http.Server
	// suffix is a dot and the thumbprint.
	suffix  string
	stopped chan struct{}
}

// startResponder returns why the CA would get no answer, or zero once it would.
func (b *Backend) startResponder(ctx context.Context) juju.Status {
	if b.routeWait.Level != "" || b.responder != nil {
		return b.routeWait
	}
	if usable := b.state.Route.Since.Add(routeDelay); b.Hook.Now().Before(usable) {
		b.Hook.WakeAt(usable)
		return juju.Waiting("giving the gateway until %s to route challenges to this unit", words.Time(usable))
	}
	if err := b.listen(ctx); err != nil {
		b.Hook.WakeAt(b.Hook.Now().Add(listenRetry))
		return juju.Blocked("cannot listen for challenges (%v); check acme-challenge-port", err)
	}
	return juju.Status{}
}

func (b *Backend) listen(ctx context.Context) error {
	suffix, err := b.client.GetKeyAuthorization("")
	if err != nil {
		return err
	}
	network, err := b.Hook.Network(ctx, endpoint)
	if err != nil {
		return err
	}
	address := network.BindAddress()
	if address == "" {
		return errors.New("the unit has no address yet")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(b.options.Port)))
	if err != nil {
		return err
	}
	r := &responder{suffix: suffix, stopped: make(chan struct{})}
	r.server = &http.Server{
		Handler: r, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	// The gateway must not keep a connection to a server that is about to go.
	r.server.SetKeepAlivesEnabled(false)
	go func() {
		defer close(r.stopped)
		_ = r.server.Serve(listener) // it ends with close
	}()
	b.responder = r
	return nil
}

func (r *responder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	token, found := strings.CutPrefix(request.URL.Path, challengePath)
	if !found || token == "" || strings.Trim(token, tokenAlphabet) != "" {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, token+r.suffix) // the CA reports an answer that it missed
}

func (r *responder) close() {
	_ = r.server.Close() // nothing is left to answer
	<-r.stopped
}
