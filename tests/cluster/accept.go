package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

const (
	standInClass      = "istio"
	standInController = "istio.io/gateway-controller"
)

// AcceptGateways stands in, once, for the controller of the GatewayClass "istio",
// which is the charm's default. It makes the class, and reports that the Gateway
// and the routes that gateway-tls has in a model are served. Nothing serves them.
//
// The charm is waiting until a controller has answered for its latest change, so
// a test without a proxy calls this while it waits for the charm. With Istio's own
// kind of gateway, [Cluster.AddPod] does the same job.
func (c *Cluster) AcceptGateways(ctx context.Context, model string) error {
	for _, version := range []string{"v1", "v1beta1"} {
		if err := c.acceptIn(ctx, "/apis/gateway.networking.k8s.io/"+version, model); !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil // the cluster lacks the CRDs, or the charm has just deleted an object
}

func (c *Cluster) acceptIn(ctx context.Context, api, model string) error {
	owned := "?labelSelector=" + url.QueryEscape("gateway-tls.github.io/model="+model)
	var gateways gatewayv1.GatewayList
	if err := c.Get(ctx, api+"/gateways"+owned, &gateways); err != nil {
		return err
	}
	gateways.Items = slices.DeleteFunc(gateways.Items, func(g gatewayv1.Gateway) bool { return g.Spec.GatewayClassName != standInClass })
	if len(gateways.Items) == 0 {
		return nil
	}
	var routes gatewayv1.HTTPRouteList
	err := errors.Join(c.ensureClass(ctx, api, gateways.APIVersion), c.Get(ctx, api+"/httproutes"+owned, &routes))
	for _, gateway := range gateways.Items {
		if !answered(gateway.Generation, gateway.Status.Conditions) {
			gateway.Status.Conditions = allTrue(gateway.Generation, "Accepted", "Programmed")
			err = errors.Join(err, c.putStatus(ctx, api, "gateways", &gateway))
		}
	}
	for _, route := range routes.Items {
		if len(route.Spec.ParentRefs) == 0 || len(route.Status.Parents) > 0 && answered(route.Generation, route.Status.Parents[0].Conditions) {
			continue
		}
		route.Status.Parents = []gatewayv1.RouteParentStatus{{
			ParentRef: route.Spec.ParentRefs[0], ControllerName: standInController, Conditions: allTrue(route.Generation, "Accepted", "ResolvedRefs"),
		}}
		err = errors.Join(err, c.putStatus(ctx, api, "httproutes", &route))
	}
	return err
}

func (c *Cluster) ensureClass(ctx context.Context, api, apiVersion string) error {
	c.classMu.Lock()
	defer c.classMu.Unlock()
	if err := c.Get(ctx, api+"/gatewayclasses/"+standInClass, nil); !errors.Is(err, ErrNotFound) {
		return err
	}
	return c.Create(ctx, api+"/gatewayclasses", gatewayv1.GatewayClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "GatewayClass"},
		ObjectMeta: metav1.ObjectMeta{Name: standInClass},
		Spec:       gatewayv1.GatewayClassSpec{ControllerName: standInController},
	})
}

func (c *Cluster) putStatus(ctx context.Context, api, resource string, object metav1.Object) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPut, fmt.Sprintf("%s/namespaces/%s/%s/%s/status", api, object.GetNamespace(), resource, object.GetName()), body, nil)
}

func answered(generation int64, conditions []metav1.Condition) bool {
	return len(conditions) > 0 && conditions[0].ObservedGeneration == generation
}

func allTrue(generation int64, types ...string) (conditions []metav1.Condition) {
	for _, name := range types {
		conditions = append(conditions, metav1.Condition{
			Type: name, Reason: name, Status: metav1.ConditionTrue, ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(time.Now()),
		})
	}
	return conditions
}
