package inventory

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/internal/times"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// Changed returns when the object was last applied, by the API server's record.
// So every leader agrees on how long something has been starting.
func (i Item) Changed() time.Time {
	changed := i.CreationTimestamp.Time
	for _, entry := range i.ManagedFields {
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" && entry.Time != nil {
			changed = times.Later(changed, entry.Time.Time)
		}
	}
	return changed
}

// Older reports whether a comes before b where the older route wins. Proxies
// settle a tie by name.
func Older(a, b kube.Object) bool {
	if a.CreationTimestamp.Equal(&b.CreationTimestamp) {
		return a.Name < b.Name
	}
	return a.CreationTimestamp.Before(&b.CreationTimestamp)
}

// Placed is a planned route with the object that carries it.
type Placed struct {
	model.Route
	Item Item
}

// Placed returns those of a plan's routes that the cluster holds.
func (inv *Inventory) Placed(g model.Gateway) (placed []Placed) {
	items := map[RouteID]Item{}
	for _, item := range inv.items {
		if item.Role == Route && item.InEffect && item.DeletionTimestamp == nil && inv.kindOf(item.Object).For == g.Layout.Kind {
			items[RouteID{item.Origin(), item.Host()}] = item
		}
	}
	for _, route := range g.Routes {
		if item, exists := items[RouteID{route.Origin(), route.Host}]; exists {
			placed = append(placed, Placed{route, item})
		}
	}
	return placed
}
