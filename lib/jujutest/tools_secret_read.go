package jujutest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

func labelled(edits []*secretEdit, label string) *secretEdit {
	return find(edits, func(e *secretEdit) bool { return e.label != nil && *e.label == label })
}

func secretGet(in *invocation) (any, error) {
	label := in.Flag("label")
	var id string
	var err error
	switch {
	case len(in.Words) > 0:
		id, err = in.secretID()
	case label == "":
		err = toolio.Usagef("require either a secret URI or label")
	}
	if err != nil {
		return nil, err
	}
	if in.On("peek") && in.On("refresh") {
		return nil, toolio.Usagef("specify one of --peek or --refresh but not both")
	}
	if id == "" {
		if id, err = in.resolveLabel(label); err != nil {
			return nil, err
		}
		label = ""
	}
	content, err := in.readSecret(id, label)
	if err != nil || in.Word(1) == "" {
		return content, err
	}
	key, encoded := strings.CutSuffix(in.Word(1), "#base64")
	value, ok := content[key]
	switch {
	case !ok:
		return nil, errors.NotFoundf("secret key value %q", key)
	case encoded:
		return base64.StdEncoding.EncodeToString([]byte(value)), nil
	}
	return value, nil
}

func (in *invocation) resolveLabel(label string) (id string, err error) {
	if e := cmp.Or(labelled(in.secrets.creations, label), labelled(in.secrets.updates, label)); e != nil {
		return e.id, nil
	}
	if s := find(in.c.secrets, func(s *secret) bool { return s.labelFor(in.unit) == label }); s != nil {
		return s.id, nil
	}
	return "", errors.NotFoundf("consumer label %q", label)
}

// readSecret returns the revision that the unit is to see, and sets its label.
func (in *invocation) readSecret(id, label string) (SecretContent, error) {
	u, newest := in.unit, in.On("peek") || in.On("refresh")
	if e := in.secrets.pending(id); e != nil && e.content != nil && (e.fresh != nil || newest) {
		e.follow = e.follow || in.On("refresh")
		if label != "" {
			e.label = &label
		}
		return e.content, nil
	}
	s := in.c.secret(id)
	switch {
	case s == nil:
		return nil, errors.NotFoundf("secret %q", "secret:"+id)
	case !s.readableBy(u):
		return nil, in.c.version.secretRefusal(u, "read")
	}
	if err := in.relabel(s, label); err != nil {
		return nil, err
	}
	if in.On("peek") {
		return s.read(s.latest().number)
	}
	reader := s.readerOf(u)
	if newest {
		reader.pinned = s.latest().number
	}
	return s.read(reader.pinned)
}

func (s *secret) read(number int) (SecretContent, error) {
	r := s.revision(number)
	switch {
	case r == nil || r.unlisted:
		return nil, errors.NotFoundf("secret revision %q", s.id+"/"+strconv.Itoa(number))
	case r.lost:
		return nil, errors.NotFoundf("secret %q", s.id+"-"+strconv.Itoa(number))
	}
	return r.content, nil
}

// relabel takes effect at once. Done by an owner it renames the secret.
func (in *invocation) relabel(s *secret, label string) error {
	u := in.unit
	if label == "" || label == s.labelFor(u) {
		return nil
	}
	if !s.ownedBy(u) {
		if err := s.checkLabel(label, []*Unit{u}); err != nil {
			return err
		}
		s.readerOf(u).label = label
		return nil
	}
	if !s.managedBy(u) {
		return fmt.Errorf("only unit leaders can update an application owned secret label: %w", errDenied)
	}
	if err := s.checkLabel(label, s.owners()); err != nil {
		return err
	}
	s.label = label
	return nil
}

// secretSummary is what secret-info-get prints of one secret.
type secretSummary struct {
	id          string
	Revision    int            `json:"revision" yaml:"revision"`
	Label       string         `json:"label" yaml:"label"`
	Owner       string         `json:"owner" yaml:"owner"`
	Description string         `json:"description,omitempty" yaml:"description,omitempty"`
	Rotation    string         `json:"rotation,omitempty" yaml:"rotation,omitempty"`
	Expiry      time.Time      `json:"expiry,omitzero" yaml:"expiry,omitempty"`
	Rotates     time.Time      `json:"rotates,omitzero" yaml:"rotates,omitempty"`
	Access      []secretAccess `json:"access,omitempty" yaml:"access,omitempty"`
}

type secretAccess struct {
	Target string `json:"target" yaml:"target"`
	Scope  string `json:"scope" yaml:"scope"`
	Role   string `json:"role" yaml:"role"`
}

// ownSecrets lists what the unit manages, as it will be after the commit but for
// revisions and grants. The agent learns of the application's secrets only if it
// led when the hook began.
func (h *hookContext) ownSecrets() []secretSummary {
	var list []secretSummary
	for _, s := range slices.Concat(h.c.secrets, h.vanished) {
		if s.managedBy(h.unit) && (s.unit != nil || h.record.Leader && h.leads()) && findEdit(h.secrets.removals, s.id) == nil {
			list = append(list, summarise(s, s.latest(), h.secrets.pending(s.id)))
		}
	}
	for _, e := range h.secrets.creations {
		list = append(list, summarise(e.fresh, &revision{number: 1}, e))
	}
	return list
}

func summarise(s *secret, latest *revision, pending *secretEdit) secretSummary {
	now := secretEdit{label: &s.label, description: &s.description, rotate: s.rotate, expires: latest.expires}
	if pending != nil {
		now.merge(pending)
	}
	summary := secretSummary{
		id: s.id, Revision: latest.number, Label: *now.label, Owner: "application",
		Description: *now.description, Rotation: string(now.rotate), Expiry: now.expires, Rotates: s.rotateAt.UTC(),
	}
	if s.unit != nil {
		summary.Owner = "unit"
	}
	for _, g := range s.grants {
		if !g.stands() {
			continue
		}
		target := "application-" + s.granteeName(g)
		if g.unit != wholeApplication {
			target = "unit-" + strings.Replace(s.granteeName(g), "/", "-", 1)
		}
		scope := "relation-" + strings.NewReplacer(":", ".", " ", "#").Replace(g.rel.key())
		summary.Access = append(summary.Access, secretAccess{target, scope, "view"})
	}
	return summary
}

// granteeName is as the secret's model knows the application or unit.
func (s *secret) granteeName(g grant) string {
	name := g.app.name
	if g.rel != nil {
		side, _ := g.rel.sideOf(g.app)
		name = s.model.nameOf(side)
	}
	if g.unit != wholeApplication {
		name += "/" + strconv.Itoa(g.unit)
	}
	return name
}

func secretInfoGet(in *invocation) (any, error) {
	label := in.Flag("label")
	var id string
	var err error
	switch {
	case label == "" && len(in.Words) == 0:
		err = toolio.Usagef("require either a secret URI or label")
	case label == "":
		id, err = in.secretID()
	case len(in.Words) > 0:
		err = toolio.Usagef("specify either a secret URI or label but not both")
	}
	if err != nil {
		return nil, err
	}
	for _, s := range slices.Backward(in.ownSecrets()) {
		if s.id == id || label != "" && s.Label == label {
			return map[string]secretSummary{s.id: s}, nil
		}
	}
	return nil, errors.NotFoundf("secret %q", cmp.Or(id, label))
}

func secretIDs(in *invocation) (any, error) {
	var ids []string
	for _, s := range in.ownSecrets() {
		ids = append(ids, s.id)
	}
	in.c.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return ids, nil
}
