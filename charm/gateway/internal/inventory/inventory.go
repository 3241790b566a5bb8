// Package inventory knows the charm's Kubernetes objects by role. It reads them,
// tells what they do now, and brings them in line with a manifest, one object at
// a time. What a vendor's objects mean it learns from each renderer's [Kind]s.
package inventory

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Inventory is the charm's objects, as this hook last read or wrote them.
type Inventory struct {
	client *kube.Client
	kinds  []Kind
	items  Items
	// others holds other owners' objects of the kinds that have been listed whole.
	others map[kindID][]kube.Object
	// unserved holds the kinds whose CRD is missing.
	unserved map[kindID]bool
	// listed holds the optional kinds that have been read.
	listed map[kindID]bool
}

type kindID struct{ group, name string }

func idOf(kind kube.Kind) kindID { return kindID{kind.Group, kind.Name} }

// Read finds the charm's objects. It lists the kinds that the layout needs, and
// only searches the server's cache for what another kind of gateway left behind.
// Within an API group, kinds must start with the one that the others depend on.
func Read(ctx context.Context, client *kube.Client, kinds []Kind, l config.Layout) (*Inventory, error) {
	inv := &Inventory{
		client: client, kinds: append(slices.Clone(kinds), secrets),
		others: map[kindID][]kube.Object{}, unserved: map[kindID]bool{}, listed: map[kindID]bool{},
	}
	for _, kind := range kinds {
		if kind.Optional || kind.For != l.Kind {
			continue
		}
		if err := inv.readKind(ctx, kind, inv.listNeeded); err != nil {
			return nil, err
		}
	}
	// Without a Gateway the kind may just have changed, and a lagging cache must
	// not hide the Gateway that is serving.
	read := inv.search
	if len(inv.items.In(Gateway)) == 0 && l.Kind != config.None {
		read = inv.list
	}
	for _, kind := range kinds {
		if kind.Optional || kind.For == l.Kind {
			continue
		}
		if err := inv.readKind(ctx, kind, read); err != nil {
			return nil, err
		}
	}
	if err := inv.readOptional(ctx, l); err != nil {
		return nil, err
	}
	return inv, inv.readSecrets(ctx, l)
}

func (inv *Inventory) readKind(ctx context.Context, kind Kind, read func(context.Context, Kind) error) error {
	first := inv.kinds[slices.IndexFunc(inv.kinds, func(k Kind) bool { return k.Group == kind.Group })]
	if inv.Serves(first.Kind) {
		if err := read(ctx, kind); !errors.Is(err, kube.ErrNotServed) {
			return err
		}
	}
	inv.unserved[idOf(kind.Kind)] = true
	return nil
}

func (inv *Inventory) listNeeded(ctx context.Context, kind Kind) error {
	if kind.Scope != Contested {
		return inv.list(ctx, kind)
	}
	_, err := inv.listAll(ctx, kind.Kind)
	return err
}

func (inv *Inventory) search(ctx context.Context, kind Kind) error {
	refs, err := inv.client.Search(ctx, kind.Kind)
	if len(refs) == 0 {
		return err
	}
	return inv.list(ctx, kind)
}

func (inv *Inventory) list(ctx context.Context, kind Kind) error {
	namespace := inv.client.Namespace
	if kind.Scope == Anywhere {
		namespace = ""
	}
	found, err := inv.client.List(ctx, kind.Kind, namespace)
	for _, object := range found {
		inv.put(object)
	}
	return err
}

func (inv *Inventory) listAll(ctx context.Context, kind kube.Kind) (others []kube.Object, err error) {
	found, err := inv.client.ListAll(ctx, kind, "")
	if err != nil {
		return nil, err
	}
	for _, object := range found {
		if inv.client.Owns(object) {
			inv.put(object)
		} else {
			others = append(others, object)
		}
	}
	inv.others[idOf(kind)] = others
	return others, nil
}

// readSecrets reads by name each Secret that is or may be ours.
func (inv *Inventory) readSecrets(ctx context.Context, l config.Layout) error {
	refs, err := inv.client.Search(ctx, secretKind)
	if err != nil {
		return err
	}
	if l.Name != "" {
		refs = append(refs, secretKind.Ref(l.PodNamespace, l.SecretName("")))
	}
	for _, gateway := range inv.items.In(Gateway) {
		if recorded, ok := gateway.layout(); ok {
			for _, name := range slices.Concat(gateway.Secrets, []string{recorded.SecretName("")}) {
				refs = append(refs, secretKind.Ref(recorded.PodNamespace, name))
			}
		}
	}
	for i, ref := range refs {
		if slices.Index(refs, ref) < i {
			continue
		}
		secret, err := inv.client.Get(ctx, secretKind, ref.Namespace, ref.Name)
		if err != nil && !errors.Is(err, errors.NotFound) {
			return err
		}
		if err == nil && inv.client.Owns(secret) {
			inv.put(secret)
		}
	}
	return nil
}

func (inv *Inventory) kindOf(object kube.Object) Kind {
	return inv.kinds[slices.IndexFunc(inv.kinds, func(kind Kind) bool { return idOf(kind.Kind) == idOf(object.Kind) })]
}

func (inv *Inventory) describe(object kube.Object) Item {
	item := Item{object, inv.kindOf(object).Describe(object)}
	if item.Role == Route && item.Origin().IsChallenge() {
		item.Role, item.PlainText = Challenge, false
	}
	return item
}

func (inv *Inventory) put(object kube.Object) {
	switch i := inv.items.index(object.Ref()); {
	case i < 0:
		inv.items = append(inv.items, inv.describe(object))
	case inv.items[i].ResourceVersion == object.ResourceVersion && object.DeletionTimestamp == nil:
	default:
		inv.items[i] = inv.describe(object)
	}
}

// refresh takes in what a write or a delete, even a failed one, has shown of an object.
func (inv *Inventory) refresh(ref kube.Ref) (Item, bool) {
	if object, exists := inv.client.Seen(ref); exists && inv.client.Owns(object) {
		inv.put(object)
	} else {
		inv.items = inv.items.Where(func(item Item) bool { return item.Ref() != ref })
	}
	return inv.items.Find(ref)
}

// Items returns the charm's objects.
func (inv *Inventory) Items() Items { return slices.Clone(inv.items) }

// Open reports whether a Gateway admits routes to applications.
func (inv *Inventory) Open() bool { return slices.ContainsFunc(inv.items.In(Gateway), inEffect) }

// Serves reports whether the cluster has the CRD of one of the renderers' kinds.
func (inv *Inventory) Serves(kind kube.Kind) bool { return !inv.unserved[idOf(kind)] }

// Others returns other owners' objects of one of the renderers' kinds, in all namespaces.
func (inv *Inventory) Others(ctx context.Context, kind kube.Kind) ([]kube.Object, error) {
	if others, listed := inv.others[idOf(kind)]; listed || !inv.Serves(kind) {
		return others, nil
	}
	return inv.listAll(ctx, kind)
}

// Live says what the objects do now.
func (inv *Inventory) Live() model.Live {
	var live model.Live
	for _, item := range inv.items {
		switch origin := item.Origin(); {
		case item.Role == Gateway && item.Host() == "":
			var hosts []model.LiveSite
			_ = json.Unmarshal([]byte(item.Annotations[hostsAnnotation]), &hosts) // none, if absent
			live.Sites = append(append(live.Sites, model.LiveSite{Source: origin, PlainText: item.PlainText}), hosts...)
		case item.Role == Certificate && item.InEffect:
			live.Secrets = append(live.Secrets, model.StoredSecret{
				Host: item.Host(), Source: origin, Files: filesIn(item.Object), Holder: model.Origin(item.Annotations[holderAnnotation]),
			})
		case (item.Role == Route || item.Role == Challenge) && origin != "":
			live.Routes = append(live.Routes, model.LiveRoute{
				Origin: origin, Namespace: item.Namespace, Host: item.Host(), Prefix: item.Prefix, Challenge: item.Role == Challenge,
			})
		}
	}
	inv.readPolicy(&live)
	return live
}

// Applied returns the configuration that the objects were made from.
func (inv *Inventory) Applied() config.Applied {
	applied := config.Applied{Layout: config.Layout{Kind: config.Unknown, Namespace: inv.client.Namespace}, Deployed: len(inv.items) > 0}
	for _, secret := range inv.items.In(Certificate).Where(inEffect) {
		applied.Layout.Name = strings.TrimSuffix(secret.Name, config.Layout{}.SecretName(secret.Host()))
		applied.Layout.PodNamespace = secret.Namespace
		if secret.Host() == "" {
			chain, _ := pki.ParseCertificates(string(filesIn(secret.Object)["tls.crt"])) // a damaged one implies no names
			applied.Sites = config.SitesOf(chain)
			break
		}
	}
	for _, gateway := range inv.items.In(Gateway) {
		recorded, ok := gateway.layout()
		if !ok || gateway.Host() != "" {
			continue
		}
		var sites config.Sites
		if json.Unmarshal([]byte(gateway.Annotations[sitesAnnotation]), &sites) == nil {
			applied.Sites = sites
		}
		applied.Layout = recorded
		break
	}
	return applied
}
