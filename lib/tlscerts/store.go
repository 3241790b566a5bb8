package tlscerts

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/internal/secrettext"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	versionKey   = "version"
	storeVersion = "1"
)

// store is a requirer's state in Juju secrets: an index of slots, and one
// secret for each credential.
//
// Juju may commit only some of a hook's secrets, so no two depend on being
// written together. The index only lists a slot's keys, oldest first; which one
// is in use follows from which has a chain. A listed key that is missing is
// dropped, and a key that is not listed is swept. So nothing counts as missing
// until a second hook tool agrees.
type store struct {
	hook     *juju.Hook
	owner    juju.Owner
	endpoint string
	label    juju.SecretLabel
	slots    []*slot

	// stored is the index as it was read, or "".
	stored string
	// listed holds the keys whose secrets exist, as far as is known.
	listed []string
	// lost is whether the index exists without content.
	lost bool
	// unlisted holds the pending keys that were found without that index.
	unlisted []*credential
}

func openStore(ctx context.Context, h *juju.Hook, r Requirer) (*store, error) {
	scope := "app"
	if r.Scope == juju.UnitOwned {
		scope = "unit" + strings.TrimPrefix(string(h.Unit), h.Unit.App()+"/")
	}
	s := &store{hook: h, owner: r.Scope, endpoint: r.Endpoint, label: juju.SecretLabel("tls-" + r.Endpoint + "-" + scope)}
	content, err := s.read(ctx, s.label)
	if errors.Is(err, juju.ErrSecretLost) {
		return s, s.doWithoutIndex(ctx)
	}
	if err != nil || content == nil {
		return s, err
	}
	s.stored = secrettext.Get(content, "slots")
	if err := json.Unmarshal([]byte(s.stored), &s.slots); err != nil || slices.Contains(s.slots, nil) {
		return nil, juju.Blocked("the Juju secret %s is damaged and is left alone; remove it with juju exec and secret-remove", s.label)
	}
	s.listed = s.keys()
	return s, nil
}

// read returns nil for a secret that does not exist.
func (s *store) read(ctx context.Context, label juju.SecretLabel) (juju.SecretContent, error) {
	content, err := s.hook.Secret(ctx, label)
	switch {
	case errors.Is(err, errors.NotFound):
		return nil, nil
	case err == nil && content[versionKey] != storeVersion:
		return nil, juju.Blocked("the Juju secret %s was written in format %q by a newer release and is left alone; refresh to that release",
			label, content[versionKey])
	}
	return content, err
}

// confirmAbsent returns nil if the secret is not among those that this unit manages.
func (s *store) confirmAbsent(ctx context.Context, label juju.SecretLabel) error {
	_, err := s.hook.SecretInfo(ctx, label)
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	return cmp.Or[error](err, juju.ErrSecretLost)
}

// find returns the slot of one request on one relation, or nil.
func (s *store) find(relation juju.RelationID, request string) *slot {
	if i := slices.IndexFunc(s.slots, isSlot(relation, request)); i >= 0 {
		return s.slots[i]
	}
	return nil
}

// open is find with the slot's credentials, and adds a slot that is missing.
func (s *store) open(ctx context.Context, relation juju.RelationID, request string) *slot {
	sl := s.find(relation, request)
	if sl == nil {
		sl = &slot{Relation: relation, Request: request}
		s.slots = append(s.slots, sl)
	}
	s.load(ctx, sl)
	return sl
}

// load reads a slot's credentials, unless this hook has done so.
func (s *store) load(ctx context.Context, sl *slot) {
	if sl.loaded {
		return
	}
	sl.loaded = true
	var credentials []*credential
	for _, id := range sl.Keys {
		switch c, err := s.readCredential(ctx, id); {
		case errors.Is(err, juju.ErrSecretLost):
			sl.lost = append(sl.lost, id)
		case err != nil:
			sl.unread = err
			return
		case c != nil:
			credentials = append(credentials, c)
		}
	}
	sl.hold(credentials)
}

// readCredential returns nil for a key that does not exist.
func (s *store) readCredential(ctx context.Context, id string) (*credential, error) {
	content, err := s.read(ctx, s.keyLabel(id))
	if err != nil {
		return nil, err
	}
	if content == nil {
		return nil, s.confirmAbsent(ctx, s.keyLabel(id))
	}
	c, err := parseCredential(content)
	if err != nil {
		return nil, juju.Blocked("the Juju secret %s is damaged (%v); remove the %s relation and add it again", s.keyLabel(id), err, s.endpoint)
	}
	return c, nil
}

func (s *store) keyLabel(id string) juju.SecretLabel { return s.label + "-" + juju.SecretLabel(id) }

func (s *store) keys() []string {
	var keys []string
	for _, sl := range s.slots {
		keys = append(keys, sl.Keys...)
	}
	return keys
}

// index encodes the slots that hold a key, or gives "".
func (s *store) index() string {
	used := slices.DeleteFunc(slices.Clone(s.slots), func(sl *slot) bool { return len(sl.Keys) == 0 })
	if len(used) == 0 {
		return ""
	}
	return encodeList(used)
}

// unsaved reports whether save has anything to do.
func (s *store) unsaved() bool {
	return s.index() != s.stored || s.mustSweep() || slices.ContainsFunc(s.slots, func(sl *slot) bool {
		return slices.ContainsFunc(sl.credentials, func(c *credential) bool { return c.unsaved })
	})
}

// mustSweep reports whether to look for stray keys although the index has not
// changed. A commit that fails half way can leave some, and is followed by a lost
// index, by the retry of relation-broken, or by a new leader.
func (s *store) mustSweep() bool {
	event := s.hook.Event
	return s.lost || event.Kind == juju.LeaderElected || event.Kind == juju.RelationBroken && event.Relation.Endpoint == s.endpoint
}

func (s *store) save(ctx context.Context) error {
	if s.stored == "" && !s.lost {
		if err := s.confirmAbsent(ctx, s.label); errors.Is(err, juju.ErrSecretLost) {
			return s.indexLost()
		} else if err != nil {
			return err
		}
	}
	for _, sl := range s.slots {
		for _, c := range sl.credentials {
			if err := s.saveCredential(ctx, c); err != nil {
				return err
			}
		}
	}
	index := s.index()
	if index == s.stored && !s.mustSweep() {
		return nil
	}
	removed, err := s.sweep(ctx)
	if err != nil {
		return err
	}
	if index == "" {
		if removed == 0 || s.mustSweep() || s.stored == "" {
			return s.hook.RemoveSecret(ctx, s.label)
		}
		// Were the index to go and a key to stay, nothing would look for that
		// key again. The empty index goes in the next hook.
		index = "[]"
	}
	content := juju.SecretContent{versionKey: storeVersion}
	secrettext.Put(content, "slots", index)
	return s.write(ctx, s.label, s.stored != "" || s.lost, "The keys held for the "+s.endpoint+" relations.", content)
}

func (s *store) saveCredential(ctx context.Context, c *credential) error {
	if !c.unsaved {
		return nil
	}
	content, err := c.content()
	if err != nil {
		return err
	}
	event := "requested a certificate"
	switch {
	case c.revoked:
		event = "a certificate was revoked"
	case c.issued():
		event = "received a certificate"
	}
	s.hook.Log.InfoContext(ctx, event, "names", c.names(), "secret", s.keyLabel(c.id()))
	return s.write(ctx, s.keyLabel(c.id()), slices.Contains(s.listed, c.id()), "A private key with its request and certificate.", content)
}

func (s *store) write(ctx context.Context, label juju.SecretLabel, exists bool, description string, content juju.SecretContent) error {
	if exists {
		return s.hook.SetSecret(ctx, label, content)
	}
	_, err := s.hook.AddSecret(ctx, s.owner, juju.SecretMetadata{Label: label, Description: description}, content)
	return err
}

// sweep removes every key of this store that no slot lists, and counts them.
func (s *store) sweep(ctx context.Context) (removed int, err error) {
	keys, err := s.managedKeys(ctx)
	if err != nil {
		return 0, err
	}
	keep := s.keys()
	for _, key := range keys {
		if slices.Contains(keep, key) {
			continue
		}
		if err := s.hook.RemoveSecret(ctx, s.keyLabel(key)); err != nil {
			return 0, err
		}
		removed++
	}
	return removed, nil
}

// managedKeys finds this store's keys by their labels, whatever the index says.
func (s *store) managedKeys(ctx context.Context) ([]string, error) {
	ids, err := s.hook.ManagedSecrets(ctx)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, id := range ids {
		info, err := s.hook.SecretInfo(ctx, id)
		if errors.Is(err, errors.NotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		key, ours := strings.CutPrefix(string(info.Label), string(s.keyLabel("")))
		if ours && len(key) == keyIDLength && strings.Trim(key, "0123456789abcdef") == "" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
