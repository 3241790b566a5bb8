// Package tracing implements the requirer of version 2 of the tracing interface,
// over which a charm learns where its workload can send traces, such as to Tempo.
//
// Call [Requirer.Ask] in every hook, on every unit. It leaves to the leader what
// is the leader's, and writes only what changed.
package tracing

import (
	"cmp"
	"context"
	"slices"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Protocol is a way to send traces.
type Protocol string

// The protocols.
const (
	OTLPHTTP         Protocol = "otlp_http"
	OTLPGRPC         Protocol = "otlp_grpc"
	Zipkin           Protocol = "zipkin"
	JaegerGRPC       Protocol = "jaeger_grpc"
	JaegerThriftHTTP Protocol = "jaeger_thrift_http"
)

// Requirer is the side that sends traces.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata.
	Endpoint string
}

// Ask asks every provider to receive the protocols, and returns the address for
// each that one does receive; the oldest relation comes first. The address is a
// URL, or host:port for gRPC. To one for [OTLPHTTP], exporters add /v1/traces.
//
// An error means that nothing is known, so return it and leave the workload as it
// is. That for an unknown protocol matches errors.NotValid and is a blocked
// [juju.Status]. A provider whose data is unusable is left out, and reported as a
// blocked status.
func (r Requirer) Ask(ctx context.Context, h *juju.Hook, protocol Protocol, more ...Protocol) (map[Protocol]string, error) {
	wanted := slices.Compact(slices.Sorted(slices.Values(append([]Protocol{protocol}, more...))))
	for _, name := range wanted {
		if !slices.Contains([]Protocol{OTLPHTTP, OTLPGRPC, Zipkin, JaegerGRPC, JaegerThriftHTTP}, name) {
			return nil, field.Blocked("cannot ask for tracing: %s is not a protocol", field.Quote(string(name)))
		}
	}
	ours, err := juju.EncodeDatabag(struct {
		Receivers []Protocol `json:"receivers"`
	}{wanted})
	if err != nil {
		return nil, err
	}
	relations, err := h.Relations(ctx, r.Endpoint)
	if err != nil {
		return nil, err
	}
	addresses := map[Protocol]string{}
	for _, relation := range relations {
		if err := leader.SetAppData(ctx, h, relation, ours); err != nil {
			return nil, err
		}
		receivers, err := receive(ctx, h, relation)
		if err != nil {
			return nil, err
		}
		for _, receiver := range receivers {
			if name := receiver.Protocol.Name; slices.Contains(wanted, name) && receiver.URL != "" {
				addresses[name] = cmp.Or(addresses[name], receiver.URL)
			}
		}
	}
	return addresses, nil
}

type receiver struct {
	Protocol struct {
		Name Protocol `json:"name"`
	} `json:"protocol"`
	URL string `json:"url"`
}

func receive(ctx context.Context, h *juju.Hook, relation *juju.Relation) ([]receiver, error) {
	theirs, err := relation.RemoteAppData(ctx)
	if err != nil {
		return nil, err
	}
	var data struct {
		Receivers []receiver `json:"receivers" databag:"json"`
	}
	if err := theirs.Decode(&data); err != nil {
		h.Report(juju.Blocked("cannot use tracing from %s: its receivers are not those of version 2; refresh that charm", relation.RemoteApp))
		return nil, nil
	}
	return data.Receivers, nil
}
