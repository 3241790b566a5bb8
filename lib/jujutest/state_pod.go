package jujutest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// StorageState is one attached instance of storage in a [State].
type StorageState struct {
	// Name is the one under "storage" in the metadata.
	Name string
	// Index is the number in the instance's id, such as the 0 of "data/0".
	Index int
	// Location is a directory of the test's, in which it can put and find files.
	// The default is an empty one that lasts for one hook.
	Location string
}

// Attached returns the instance's storage-attached event.
func (s StorageState) Attached() Event {
	return Event{Name: s.Name + "-storage-attached", Storage: s.id()}
}

// Detaching returns the storage-detaching event, after which the instance is gone.
func (s StorageState) Detaching() Event {
	return Event{Name: s.Name + "-storage-detaching", Storage: s.id()}
}

func (s StorageState) id() string { return s.Name + "/" + strconv.Itoa(s.Index) }

// furnishPod gives the unit the containers, storage and networks of the state.
func (w *world) furnishPod() error {
	for _, c := range w.in.Containers {
		if err := w.addContainer(c); err != nil {
			return err
		}
	}
	u := w.unit
	u.stores = slices.DeleteFunc(u.stores, func(s *store) bool { return w.statesStorage(s.name) })
	for _, s := range w.in.Storage {
		if err := w.addStorage(s); err != nil {
			return fmt.Errorf("storage %s: %w", s.id(), err)
		}
	}
	for _, binding := range sortedKeys(w.in.Networks) {
		if !u.charm.hasBinding(binding) {
			return fmt.Errorf("network %q: the charm has no such endpoint or extra binding", binding)
		}
	}
	u.networks = w.in.Networks
	return nil
}

func (w *world) addContainer(c ContainerState) error {
	switch {
	case !slices.Contains(w.unit.charm.containers(), c.Name):
		return fmt.Errorf("container %q: the charm has no such container", c.Name)
	case w.hasContainer(c.Name):
		return fmt.Errorf("container %q: it is in the state twice", c.Name)
	}
	fake, err := newFakePebble(c)
	if err == nil {
		w.pebbles = append(w.pebbles, fake)
	}
	return err
}

func (w *world) hasContainer(name string) bool {
	return slices.ContainsFunc(w.pebbles, func(f *fakePebble) bool { return f.state.Name == name })
}

func (w *world) startPod(ctx context.Context, pod Pod) (map[string]string, func(), error) {
	if pod.Unit != w.unit.name {
		return nil, nil, nil
	}
	return w.pebbles.start(ctx, pod)
}

func (w *world) statesStorage(name string) bool {
	return slices.ContainsFunc(w.in.Storage, func(s StorageState) bool { return s.Name == name })
}

func (w *world) addStorage(s StorageState) error {
	u := w.unit
	declared, ok := u.charm.files.Meta.Storage[s.Name]
	_, most := storageRange(declared)
	switch {
	case !ok:
		return errors.New("the charm has no such storage")
	case s.Index < 0 || u.store(s.id()) != nil:
		return errors.New("give each instance an Index of its own, from 0 up")
	case len(u.storeIDs(s.Name)) == most:
		return fmt.Errorf("the metadata allows no more than %d", most)
	}
	location := func() (string, error) { return s.Location, nil }
	if s.Location == "" {
		location = sync.OnceValues(w.c.newDir)
	}
	u.stores = append(u.stores, &store{name: s.Name, id: s.id(), kind: declared.Type, attached: true, location: location})
	u.app.model.stores = max(u.app.model.stores, s.Index+1)
	return nil
}

func (w *world) containerStates() (states []ContainerState) {
	for _, f := range w.pebbles {
		states = append(states, f.outcome())
	}
	return states
}

// storageStates leaves out storage that the state neither named nor added to,
// since the next hook gets that by default.
func (w *world) storageStates(record Record) (states []StorageState) {
	u := w.unit
	_, family, kind := record.Event.split()
	for _, s := range u.stores {
		least, _ := storageRange(u.charm.files.Meta.Storage[s.name])
		byDefault := !w.statesStorage(s.name) && len(u.storeIDs(s.name)) == least
		detached := record.Err == nil && family == storageHook && kind == "detaching" && record.Event.Storage == s.id
		if byDefault || detached {
			continue
		}
		_, index, _ := splitUnit(s.id)
		state := StorageState{Name: s.name, Index: index}
		if i := slices.IndexFunc(w.in.Storage, func(in StorageState) bool { return in.id() == s.id }); i >= 0 {
			state = w.in.Storage[i]
		}
		states = append(states, state)
	}
	return states
}

func cloneNetworks(networks map[string]juju.Network) map[string]juju.Network {
	clone := maps.Clone(networks)
	for binding, n := range networks {
		n.IngressAddresses, n.EgressSubnets = slices.Clone(n.IngressAddresses), slices.Clone(n.EgressSubnets)
		n.Interfaces = slices.Clone(n.Interfaces)
		for i, device := range n.Interfaces {
			n.Interfaces[i].Addresses = slices.Clone(device.Addresses)
		}
		clone[binding] = n
	}
	return clone
}
