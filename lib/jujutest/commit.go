package jujutest

import (
	"fmt"
	"maps"

	"github.com/juju/errors"
)

// Juju's limits on what a hook stores.
const (
	maxDatabag    = 16 << 20
	maxState      = 2 << 20
	maxStateKey   = 256
	maxStateValue = 64 << 10
)

// commit applies the hook's writes: secrets one by one, then all the rest in one
// transaction. Before Juju 4.0.12 a failure undoes nothing.
func (h *hookContext) commit() error {
	steps := h.secretSteps()
	undo := func() {}
	if len(steps) > 0 {
		defer h.unit.resetExpiryTimer(h.unit.nextExpiry())
		if h.c.version.commitsAtomically() {
			restore := h.c.saveSecrets()
			undo = func() { restore(); h.record.Writes = nil }
		} else if !h.c.version.isJuju4() {
			h.deleteContent()
		}
	}
	steps = append(steps, h.transact)
	allowed, interrupted := len(steps), false
	for _, fault := range h.faults {
		if fault.commit != nil {
			allowed, interrupted = min(allowed, max(*fault.commit, 0)), true
		}
	}
	for _, step := range steps[:allowed] {
		if err := step(); err != nil {
			undo()
			return fmt.Errorf("cannot apply changes: %w", err)
		}
	}
	if allowed < len(steps) {
		undo()
	}
	if interrupted {
		return ErrInterrupted
	}
	return nil
}

func (h *hookContext) wrote(kind WriteKind, target string) {
	h.record.Writes = append(h.record.Writes, Write{Kind: kind, Target: target})
}

func (h *hookContext) transact() error {
	if err := h.checkTransaction(); err != nil {
		return err
	}
	u := h.unit
	for _, v := range h.relations {
		unitChanged := v.side.unitBags[u.number].write(h.c, v.unitChanges)
		appChanged := v.side.appBag.write(h.c, v.appChanges)
		if unitChanged {
			h.wrote(UnitDataSet, v.name())
		}
		if appChanged {
			h.wrote(AppDataSet, v.name())
		}
	}
	if h.state != nil && !maps.Equal(h.state, u.state) {
		u.state = h.state
		h.wrote(UnitStateSet, "")
	}
	if h.ports != nil && !maps.Equal(h.ports, u.ports) {
		u.ports = h.ports
		h.wrote(PortsSet, "")
	}
	for _, name := range h.newStorage {
		u.addStore(name)
		h.wrote(StorageAdded, name)
	}
	return nil
}

func (h *hookContext) checkTransaction() error {
	u := h.unit
	for _, v := range h.relations {
		switch {
		case v.unitChanges == nil && v.appChanges == nil:
		case v.side.rel.gone:
			return errDenied
		case v.appChanges != nil && !u.leads():
			return fmt.Errorf("prerequisites failed: %q is not leader of %q", u.name, u.app.name)
		default:
			size := max(sizeOf(merged(v.side.unitBags[u.number].data, v.unitChanges)), sizeOf(merged(v.side.appBag.data, v.appChanges)))
			if size > maxDatabag {
				return fmt.Errorf("relation %s: max allowed size (%d) exceeded", v.name(), maxDatabag)
			}
		}
	}
	if h.state != nil && len(h.state) == 0 && h.c.version.panicsOnEmptyState() {
		return errors.New("the controller panicked: the unit's state has no keys left")
	}
	if sizeOf(h.state) > maxState {
		return fmt.Errorf("persisting charm state: max allowed size (%d) exceeded", maxState)
	}
	added := map[string]int{}
	for _, name := range h.newStorage {
		declared, ok := h.charm.files.Meta.Storage[name]
		if !ok {
			return errors.NotFoundf("charm storage %q", name)
		}
		added[name]++
		if _, most := storageRange(declared); most >= 0 && len(u.storeIDs(name))+added[name] > most {
			return fmt.Errorf("adding %q storage: at most %d instances supported", name, most)
		}
	}
	return nil
}

func sizeOf(data map[string]string) (size int) {
	for key, value := range data {
		size += len(key) + len(value)
	}
	return size
}
