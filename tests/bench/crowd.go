package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

const crowdNamespace = "others"

// foreignKind is a kind that gateway-tls reads, with the fields of a typical
// object that is not the charm's.
type foreignKind struct{ apiVersion, kind, resource, fields string }

func foreignKinds() []foreignKind {
	const istio, gatewayAPI = "networking.istio.io/v1", "gateway.networking.k8s.io/v1"
	return []foreignKind{
		{"v1", "Secret", "secrets", `"stringData": {"password": "not the charm's"}`},
		{"v1", "Service", "services", `"spec": {"clusterIP": "None", "selector": {"app": "other"}, "ports": [{"port": 80}]}`},
		{istio, "Gateway", "gateways", `"spec": {"selector": {"app": "other"},
			"servers": [{"hosts": ["other.example"], "port": {"name": "http", "number": 80, "protocol": "HTTP"}}]}`},
		{istio, "VirtualService", "virtualservices", `"spec": {"hosts": ["other.example"], "gateways": ["other"],
			"http": [{"route": [{"destination": {"host": "other"}}]}]}`},
		{"networking.istio.io/v1alpha3", "EnvoyFilter", "envoyfilters", `"spec": {"workloadSelector": {"labels": {"app": "other"}}}`},
		{gatewayAPI, "Gateway", "gateways", `"spec": {"gatewayClassName": "other", "listeners": [{"name": "http", "port": 80, "protocol": "HTTP"}]}`},
		{gatewayAPI, "HTTPRoute", "httproutes", `"spec": {"parentRefs": [{"name": "other"}], "rules": [{"backendRefs": [{"name": "other", "port": 80}]}]}`},
	}
}

// crowd creates n foreign objects of each kind, in a namespace of their own.
func (l *lab) crowd(ctx context.Context, n int) error {
	if err := l.cluster.Apply(ctx, "{apiVersion: v1, kind: Namespace, metadata: {name: "+crowdNamespace+"}}"); err != nil {
		return err
	}
	kinds := foreignKinds()
	errs := make([]error, len(kinds))
	var creating sync.WaitGroup
	for k, kind := range kinds {
		creating.Go(func() {
			for i := 0; i < n && errs[k] == nil; i++ {
				errs[k] = l.cluster.Create(ctx, kind.path(), kind.object(i))
			}
		})
	}
	creating.Wait()
	return errors.Join(errs...)
}

func (k foreignKind) path() string {
	root := "/apis/"
	if k.apiVersion == "v1" {
		root = "/api/"
	}
	return root + k.apiVersion + "/namespaces/" + crowdNamespace + "/" + k.resource
}

func (k foreignKind) object(i int) json.RawMessage {
	return fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"name": "other-%d"}, %s}`, k.apiVersion, k.kind, i, k.fields)
}
