//go:build istio

package istio

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
	corev1 "k8s.io/api/core/v1"
)

// proxy is the configuration that istiod sends to one gateway pod. All of it
// has passed Envoy's rules for its fields.
type proxy struct {
	// service leads from the ports that clients dial to those of the listeners.
	service  corev1.Service
	chains   []chain
	routes   map[string]*routev3.RouteConfiguration
	clusters map[string]*clusterv3.Cluster
	secrets  map[string]*tlsv3.Secret
}

// chain is one HTTP filter chain of a listener.
type chain struct {
	port int
	// serverNames is empty for a chain that takes any name.
	serverNames []string
	// tls is nil for plain text, and authz without an ext_authz filter.
	tls       *tlsv3.DownstreamTlsContext
	http      *hcmv3.HttpConnectionManager
	authz     *authzv3.ExtAuthz
	authzName string
}

// secretNames lists the secrets that the chain needs: its certificates, and
// the roots for its clients.
func (c chain) secretNames() (names []string) {
	common := c.tls.GetCommonTlsContext()
	for _, config := range common.GetTlsCertificateSdsSecretConfigs() {
		names = append(names, config.GetName())
	}
	if roots := common.GetCombinedValidationContext().GetValidationContextSdsSecretConfig(); roots != nil {
		names = append(names, roots.GetName())
	}
	return names
}

// resource is an Envoy message with the rules that Envoy checks on receiving it.
type resource[T any] interface {
	*T
	proto.Message
	ValidateAll() error
}

// unpack decodes and validates a message. It gives nil for one of another type.
func unpack[T any, P resource[T]](packed *anypb.Any) (P, error) {
	message := P(new(T))
	if !packed.MessageIs(message) {
		return nil, nil
	}
	if err := packed.UnmarshalTo(message); err != nil {
		return nil, err
	}
	return message, message.ValidateAll()
}

// ads is one stream of the aggregated discovery service.
type ads struct {
	stream discoveryv3.AggregatedDiscoveryService_StreamAggregatedResourcesClient
	node   *corev3.Node
	// latest holds the resources of the last answer of each type.
	latest map[string][]*anypb.Any
}

func typeURL(kind proto.Message) string {
	return "type.googleapis.com/" + string(proto.MessageName(kind))
}

func (a ads) request(kind proto.Message, names ...string) error {
	return a.stream.Send(&discoveryv3.DiscoveryRequest{Node: a.node, TypeUrl: typeURL(kind), ResourceNames: names})
}

// fetchAll asks for every resource of a kind, and takes in answers until that one's.
func (a ads) fetchAll(kind proto.Message) error {
	if err := a.request(kind); err != nil {
		return err
	}
	for {
		response, err := a.stream.Recv()
		if err != nil {
			return err
		}
		a.latest[response.GetTypeUrl()] = response.GetResources()
		if response.GetTypeUrl() == typeURL(kind) {
			return nil
		}
	}
}

// received returns the latest resources of one type by name.
func received[T any, P interface {
	resource[T]
	GetName() string
}](a ads) (map[string]P, error) {
	named := map[string]P{}
	for _, packed := range a.latest[typeURL(P(new(T)))] {
		message, err := unpack[T, P](packed)
		if err != nil {
			return nil, err
		}
		named[message.GetName()] = message
	}
	return named, nil
}

// readProxy fetches the configuration of a pod, as its Envoy would on starting.
func (d *istiod) readProxy(ctx context.Context, pod pod) (p proxy, err error) {
	metadata, err := structpb.NewStruct(map[string]any{"NAMESPACE": pod.namespace, "CLUSTER_ID": "Kubernetes", "ISTIO_VERSION": "1.31.0"})
	if err != nil {
		return p, err
	}
	node := &corev3.Node{Id: fmt.Sprintf("router~%s~%s.%s~%[3]s.svc.cluster.local", pod.ip, podName, pod.namespace), Metadata: metadata}
	err = d.call(ctx, pod.token, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(conn).StreamAggregatedResources(ctx)
		if err != nil {
			return err
		}
		return p.read(ads{stream, node, map[string][]*anypb.Any{}})
	})
	return p, err
}

func (p *proxy) read(a ads) error {
	if err := a.fetchAll(&listenerv3.Listener{}); err != nil {
		return err
	}
	listeners, err := received[listenerv3.Listener](a)
	if err != nil {
		return err
	}
	var routeNames, secretNames []string
	for _, name := range slices.Sorted(maps.Keys(listeners)) {
		for _, filters := range listeners[name].GetFilterChains() {
			c, err := readChain(listeners[name], filters)
			if err != nil {
				return fmt.Errorf("listener %s: %w", name, err)
			}
			p.chains = append(p.chains, c)
			routeNames, secretNames = append(routeNames, c.http.GetRds().GetRouteConfigName()), append(secretNames, c.secretNames()...)
		}
	}
	// A missing secret gets no answer at all. istiod answers in order, though,
	// so once the clusters have come nothing else will.
	err = errors.Join(a.request(&routev3.RouteConfiguration{}, routeNames...), a.request(&tlsv3.Secret{}, secretNames...), a.fetchAll(&clusterv3.Cluster{}))
	if err == nil {
		err = a.fetchBackendRoots(secretNames)
	}
	var routesErr, secretsErr, clustersErr error
	p.routes, routesErr = received[routev3.RouteConfiguration](a)
	p.secrets, secretsErr = received[tlsv3.Secret](a)
	p.clusters, clustersErr = received[clusterv3.Cluster](a)
	return errors.Join(err, routesErr, secretsErr, clustersErr)
}

// fetchBackendRoots adds to the listeners' secrets the roots that the clusters name.
func (a ads) fetchBackendRoots(secretNames []string) error {
	clusters, err := received[clusterv3.Cluster](a)
	var names []string
	for _, c := range clusters {
		upstream, unpackErr := unpack[tlsv3.UpstreamTlsContext](c.GetTransportSocket().GetTypedConfig())
		err = errors.Join(err, unpackErr)
		if roots := upstream.GetCommonTlsContext().GetCombinedValidationContext().GetValidationContextSdsSecretConfig(); roots != nil {
			names = append(names, roots.GetName())
		}
	}
	if err != nil || len(names) == 0 {
		return err
	}
	return errors.Join(a.request(&tlsv3.Secret{}, slices.Concat(secretNames, names)...), a.fetchAll(&clusterv3.Cluster{}))
}

func readChain(listener *listenerv3.Listener, filters *listenerv3.FilterChain) (c chain, err error) {
	c.port = int(listener.GetAddress().GetSocketAddress().GetPortValue())
	c.serverNames = filters.GetFilterChainMatch().GetServerNames()
	if c.tls, err = unpack[tlsv3.DownstreamTlsContext](filters.GetTransportSocket().GetTypedConfig()); err != nil {
		return c, err
	}
	// The filter that handles the connection is always the last.
	last := filters.GetFilters()[len(filters.GetFilters())-1]
	if c.http, err = unpack[hcmv3.HttpConnectionManager](last.GetTypedConfig()); err != nil {
		return c, err
	}
	for _, filter := range c.http.GetHttpFilters() {
		authz, err := unpack[authzv3.ExtAuthz](filter.GetTypedConfig())
		switch {
		case err != nil:
			return c, err
		case authz != nil && c.authz != nil:
			return c, errors.New("a chain has two ext_authz filters")
		case authz != nil:
			c.authz, c.authzName = authz, filter.GetName()
		}
	}
	return c, nil
}
