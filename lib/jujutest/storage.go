package jujutest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

// store is one instance of a charm's storage. It outlives pods.
type store struct {
	name, id string
	kind     string
	attached bool
	location func() (string, error)
}

func (u *Unit) addStore(name string) {
	m := u.app.model
	u.stores = append(u.stores, &store{
		name: name, id: name + "/" + strconv.Itoa(m.stores),
		kind: u.charm.files.Meta.Storage[name].Type, location: sync.OnceValues(u.c.newDir),
	})
	m.stores++
}

func (u *Unit) store(id string) *store {
	return find(u.stores, func(s *store) bool { return s.id == id })
}

// storeIDs lists the instances of the named storage, or of all.
func (u *Unit) storeIDs(name string) []string {
	ids := []string{}
	for _, s := range u.stores {
		if name == "" || s.name == name {
			ids = append(ids, s.id)
		}
	}
	return ids
}

// storageRange reads "m", "m-n", "m-" or "m+". Where there is no limit, most is -1.
func storageRange(s charmfile.Storage) (least, most int) {
	text := s.Multiple.Range
	low, high, ranged := strings.Cut(strings.Replace(text, "+", "-", 1), "-")
	least, err := strconv.Atoi(low)
	if err != nil {
		return 1, 1
	}
	if !ranged {
		return least, least
	}
	if most, err = strconv.Atoi(high); err != nil {
		return least, -1
	}
	return least, most
}

func storageList(in *invocation) (any, error) { return in.unit.storeIDs(in.Word(0)), nil }

func storageGet(in *invocation) (any, error) {
	id := cmp.Or(in.Flag("s"), in.op.event.Storage)
	s := in.unit.store(id)
	switch {
	case id == "":
		return nil, toolio.Usagef("no storage instance specified")
	case s == nil:
		return nil, toolio.Usagef("invalid value %q for option -s: storage not found", id)
	}
	location, err := s.location()
	if err != nil {
		return nil, err
	}
	if value := pick(object{"kind": s.kind, "location": location}, in.Word(0)); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("invalid storage attribute %q", in.Word(0))
}

func storageAdd(in *invocation) error {
	const most = 1000
	if len(in.Words) == 0 {
		return toolio.Usagef("storage add requires a storage directive")
	}
	var names []string
	for _, word := range in.Words {
		name, text, _ := strings.Cut(word, "=")
		count, err := strconv.Atoi(cmp.Or(text, "1"))
		if err != nil || count < 1 || count > most {
			return toolio.Usagef("only count can be specified for %q", name)
		}
		names = append(names, slices.Repeat([]string{name}, count)...)
	}
	in.newStorage = append(in.newStorage, names...)
	return nil
}
