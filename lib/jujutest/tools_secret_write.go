package jujutest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"gopkg.in/yaml.v2"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

// secretID reads the first argument.
func (in *invocation) secretID() (string, error) {
	if len(in.Words) == 0 {
		return "", toolio.Usagef("missing secret URI")
	}
	id, ok := parseSecretURI(in.Word(0))
	if !ok {
		return "", toolio.Usagef("secret URI %q not valid", in.Word(0))
	}
	return id, nil
}

// secretEdit reads what secret-add and secret-set have in common.
func (in *invocation) secretEdit(pairs []string) (*secretEdit, error) {
	e := &secretEdit{rotate: juju.RotatePolicy(in.Flag("rotate"))}
	if !validRotation(e.rotate) {
		return nil, toolio.Usagef("rotate policy %q not valid", e.rotate)
	}
	if owner := in.Flag("owner"); in.Has("owner") && owner != "application" && owner != "unit" {
		return nil, toolio.Usagef("secret owner %q not valid", owner)
	}
	if label := in.Flag("label"); label != "" {
		e.label = &label
	}
	if description := in.Flag("description"); description != "" {
		e.description = &description
	}
	var err error
	if e.expires, err = parseExpiry(in.Flag("expire"), in.c.now()); err != nil {
		return nil, err
	}
	if e.content, err = in.secretContent(pairs); err != nil {
		return nil, toolio.Usagef("%v", err)
	}
	return e, nil
}

func parseExpiry(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC(), nil
		}
	}
	d, err := time.ParseDuration(text)
	switch {
	case err != nil:
		return time.Time{}, toolio.Usagef("expire time or duration %q not valid", text)
	case d <= 0:
		return time.Time{}, toolio.Usagef("negative expire duration %q not valid", text)
	}
	return now.Add(d).UTC(), nil
}

// secretContent returns nil when the command line gives none.
func (in *invocation) secretContent(pairs []string) (SecretContent, error) {
	given := map[string]string{}
	if in.Has("file") {
		text, err := os.ReadFile(in.path(in.Flag("file")))
		if err != nil {
			return nil, err
		}
		if json.Unmarshal(text, &given) != nil {
			if err := yaml.Unmarshal(text, &given); err != nil {
				return nil, fmt.Errorf("cannot parse %s as JSON or YAML", in.Flag("file"))
			}
		}
		given = copyOf(given)
	}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if key == "" || value == "" {
			return nil, errors.NotValidf("key value %q", pair)
		}
		if name, ok := strings.CutSuffix(key, "#file"); ok {
			text, err := os.ReadFile(in.path(value))
			if err != nil {
				return nil, fmt.Errorf("reading content for secret key %q: %w", name, err)
			}
			key, value = name, string(text)
		}
		given[key] = value
	}
	if len(given) == 0 {
		return nil, nil
	}
	content := SecretContent{}
	for key, value := range given {
		key, encoded := strings.CutSuffix(key, "#base64")
		if encoded {
			decoded, err := base64.StdEncoding.DecodeString(value)
			if err != nil {
				return nil, errors.NotValidf("base64 value of key %q", key)
			}
			value = string(decoded)
		}
		content[key] = value
	}
	return content, in.c.checkContent(content)
}

func secretAdd(in *invocation) error {
	e, err := in.secretEdit(in.Words)
	switch {
	case err != nil:
		return err
	case e.content == nil:
		return toolio.Usagef("missing secret value or filename")
	case in.Flag("owner") != "unit" && !in.leads():
		return errNotLeader
	case e.label != nil && labelled(in.secrets.creations, *e.label) != nil:
		return fmt.Errorf("secret with label %q already exists", *e.label)
	}
	s := in.c.newSecret(in.unit.app.model)
	s.app = in.unit.app
	if in.Flag("owner") == "unit" {
		s.unit = in.unit
	}
	e.id, e.fresh = s.id, s
	in.secrets.creations = append(in.secrets.creations, e)
	in.stdout = []byte(s.uri() + "\n")
	return nil
}

func secretSet(in *invocation) error {
	id, err := in.secretID()
	if err != nil {
		return err
	}
	e, err := in.secretEdit(in.Words[1:])
	if err != nil {
		return err
	}
	e.id = id
	changes := &in.secrets
	changes.removals = slices.DeleteFunc(changes.removals, func(removal *secretEdit) bool { return removal.id == id })
	switch earlier := changes.pending(id); {
	case earlier == nil:
		changes.updates = append(changes.updates, e)
	case earlier.fresh != nil || in.c.version.atLeast(3, 6, 0):
		earlier.merge(e)
	default:
		*earlier = *e
	}
	return nil
}

func secretRemove(in *invocation) error {
	id, err := in.secretID()
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(cmp.Or(in.Flag("revision"), "0"))
	if err != nil {
		return toolio.Usagef("invalid value %q for option --revision: %v", in.Flag("revision"), err)
	}
	changes := &in.secrets
	same := func(e accessEdit) bool { return e.id == id }
	changes.grants, changes.revocations = slices.DeleteFunc(changes.grants, same), slices.DeleteFunc(changes.revocations, same)
	changes.updates = without(changes.updates, findEdit(changes.updates, id))
	if created := findEdit(changes.creations, id); created != nil {
		changes.creations = without(changes.creations, created)
		return nil
	}
	number = max(number, 0)
	changes.removals = slices.DeleteFunc(changes.removals, func(earlier *secretEdit) bool {
		anotherRevision := number != 0 && earlier.revision != 0 && earlier.revision != number
		kept := anotherRevision && in.c.version.removesRevisionsSafely()
		return earlier.id == id && !kept
	})
	changes.removals = append(changes.removals, &secretEdit{id: id, revision: number})
	return nil
}

// grantee reads --unit, which narrows a grant to one unit of the far side.
func (in *invocation) grantee(v *relationView) (grant, error) {
	remote := v.side.other()
	g := grant{rel: v.side.rel, app: remote.app, unit: wholeApplication}
	if !in.Has("unit") {
		return g, nil
	}
	app, number, ok := splitUnit(in.Flag("unit"))
	if !ok {
		return g, toolio.Usagef("unit %q not valid", in.Flag("unit"))
	}
	if app != remote.alias {
		return g, fmt.Errorf("cannot specify unit %q in relation to application %q", in.Flag("unit"), remote.alias)
	}
	g.unit = number
	return g, nil
}

func secretGrant(in *invocation) error {
	id, err := in.secretID()
	if err != nil {
		return err
	}
	v, err := in.chosenRelation()
	if err != nil {
		return err
	}
	g, err := in.grantee(v)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(in.ownSecrets(), func(s secretSummary) bool { return s.id == id }) {
		return errors.NotFoundf("secret %q", id)
	}
	// Juju keeps one pending grant for each secret and relation: the last.
	superseded := func(e accessEdit) bool { return e.id == id && e.grant.rel == g.rel }
	in.secrets.grants = append(slices.DeleteFunc(in.secrets.grants, superseded), accessEdit{id, g})
	return nil
}

func secretRevoke(in *invocation) error {
	id, err := in.secretID()
	if err != nil {
		return err
	}
	if in.Has("app") && in.Has("unit") {
		return toolio.Usagef("specify either application or unit")
	}
	name, _, _ := splitUnit(cmp.Or(in.Flag("app"), in.Flag("unit")))
	var v *relationView
	switch {
	case in.Has("r") || name == "" && in.relation != nil:
		if v, err = in.chosenRelation(); err != nil {
			return err
		}
	case name == "":
		return toolio.Usagef("missing relation or application or unit")
	default:
		v = find(in.relations, func(v *relationView) bool { return v.side.other().alias == name })
		if v == nil {
			return nil // a grant ends with its relation
		}
	}
	g, err := in.grantee(v)
	if err != nil {
		return err
	}
	e := accessEdit{id, g}
	in.secrets.revocations = append(without(in.secrets.revocations, e), e)
	return nil
}
