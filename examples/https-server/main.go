// Https-server is a charm that serves HTTPS from a workload container, with a
// certificate from the tls-certificates relation.
package main

import (
	"cmp"
	"context"
	"net/netip"
	"path"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

func main() { juju.Main(charm) }

type config struct {
	Names     pki.Names `json:"names"`
	Listen    string    `json:"listen"`
	Directory string    `json:"directory"`
}

func charm(ctx context.Context, h *juju.Hook) error {
	// Bad names leave c.Names empty, which keeps the last request renewed.
	var c config
	configErr := h.Config(ctx, &c)

	certs, err := tlscerts.Requirer{Endpoint: "certificates"}.Sync(ctx, h, tlscerts.Request{Names: c.Names})
	if err != nil {
		return err
	}
	h.Report(certs.Statuses()...)

	best, _ := certs.Best("")
	spec, err := server(c, best.Pair)
	if err == nil {
		_, err = workload.Container{Name: "server"}.Ensure(ctx, h, spec)
	}
	if configErr == nil && c.Names.IsEmpty() {
		configErr = juju.Blocked("set the names option")
	}
	return cmp.Or(configErr, err)
}

// server describes the whole container. Without a pair nothing runs in it and
// no key is left there.
func server(c config, pair pki.Pair) (workload.Spec, error) {
	dir, listen := strings.TrimSpace(c.Directory), strings.TrimSpace(c.Listen)
	if !path.IsAbs(dir) {
		return workload.Spec{}, juju.Blocked("set directory to an absolute path")
	}
	crtPath, keyPath := path.Join(dir, "tls.crt"), path.Join(dir, "tls.key")
	spec := workload.Spec{
		Services: map[string]workload.Service{"https": {
			// -CAfile is where OpenSSL finds the issuers to send.
			Command: []string{"openssl", "s_server", "-www", "-accept", listen, "-cert", crtPath, "-CAfile", crtPath, "-key", keyPath},
			Stopped: pair.Key == nil,
		}},
		Files: map[string]workload.File{crtPath: {Absent: true}, keyPath: {Absent: true}},
	}
	if pair.Key == nil {
		return spec, nil
	}
	if _, err := netip.ParseAddrPort(listen); err != nil {
		return workload.Spec{}, juju.Blocked("set listen to an IP address and a port, such as 127.0.0.1:8443")
	}
	key, err := pki.EncodeKey(pair.Key)
	spec.Files[crtPath] = workload.File{Content: []byte(pair.Chain.PEM())}
	spec.Files[keyPath] = workload.File{Content: []byte(key)}
	return spec, err
}
