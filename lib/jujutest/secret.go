package jujutest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// repeatAfter is how soon an unheeded secret-expired or secret-rotate comes again.
const repeatAfter = 5 * time.Minute

var (
	secretURI = regexp.MustCompile(`^(?:secret:(?://[0-9a-f-]{36}/)?)?([0-9a-z]{20})$`)
	secretKey = regexp.MustCompile(`^[a-z](-?[a-z0-9]){2,}$`)
)

// SecretContent is the keys and values of one revision of a secret, decoded.
// Unlike [juju.SecretContent] it prints its values, so that a failed assertion
// shows what differs.
type SecretContent map[string]string

type secret struct {
	id    string
	model *Model
	app   *Application // nil for a user's secret
	unit  *Unit        // nil unless a unit owns it

	label, description string // a user's secret has its name for a label
	rotate             juju.RotatePolicy
	rotateAt           time.Time
	created, updated   time.Time
	revisions          []*revision
	lastNumber         int
	grants             []grant
	readers            map[*Unit]*reader
}

type revision struct {
	number   int
	content  SecretContent // never edited
	created  time.Time
	expires  time.Time
	fireAt   time.Time // of the next secret-expired
	reported bool      // by secret-remove
	// lost is set if the back end has no content, and unlisted if the
	// controller has lost even its record, though this is the latest revision.
	lost, unlisted bool
}

// grant opens a secret to an application, or to one of its units.
type grant struct {
	rel  *Relation // nil for a user's secret
	app  *Application
	unit int // or wholeApplication
}

const wholeApplication = -1

// reader is one unit's hold on a secret.
type reader struct {
	label  string
	pinned int
	told   int // the latest revision that the unit knows of
}

func parseSecretURI(text string) (id string, ok bool) {
	if match := secretURI.FindStringSubmatch(text); match != nil {
		return match[1], true
	}
	return "", false
}

func (c *Controller) newSecret(m *Model) *secret {
	id := c.randomText("0123456789abcdefghijklmnopqrstuv", 19) + "0"
	return &secret{id: id, model: m, created: c.now(), readers: map[*Unit]*reader{}}
}

// secret finds a secret by id or URI, or returns nil.
func (c *Controller) secret(uri string) *secret {
	id, _ := parseSecretURI(uri)
	return find(c.secrets, func(s *secret) bool { return s.id == id })
}

func (c *Controller) dropSecrets(match func(*secret) bool) {
	c.secrets = slices.DeleteFunc(slices.Clone(c.secrets), match)
}

func (s *secret) uri() string { return "secret://" + s.model.uuid + "/" + s.id }

func (s *secret) latest() *revision { return s.revisions[len(s.revisions)-1] }

func (s *secret) revision(number int) *revision {
	return find(s.revisions, func(r *revision) bool { return r.number == number })
}

// revise adds a revision, unless Juju would see that nothing is new.
func (s *secret) revise(content SecretContent) bool {
	c := s.model.c
	if len(s.revisions) > 0 && c.version.atLeast(3, 6, 0) && maps.Equal(s.latest().content, content) {
		return false
	}
	s.lastNumber++
	s.updated = c.now()
	s.revisions = append(s.revisions, &revision{number: s.lastNumber, content: content, created: s.updated})
	return true
}

// ownedBy reports whether the secret is the unit's own or its application's.
func (s *secret) ownedBy(u *Unit) bool { return s.app == u.app && (s.unit == nil || s.unit == u) }

func (s *secret) managedBy(u *Unit) bool { return s.unit == u || s.ownedBy(u) && u.leads() }

func (s *secret) readableBy(u *Unit) bool {
	return s.ownedBy(u) || slices.ContainsFunc(s.grants, func(g grant) bool {
		return g.stands() && g.app == u.app && (g.unit == wholeApplication || g.unit == u.number)
	})
}

func (g grant) stands() bool { return !g.app.gone && (g.rel == nil || !g.rel.gone && !g.rel.suspended) }

// labelFor is the owner's label for the owner, and else the reader's own.
func (s *secret) labelFor(u *Unit) string {
	if s.ownedBy(u) {
		return s.label
	}
	if r := s.readers[u]; r != nil {
		return r.label
	}
	return ""
}

// checkLabel refuses a label that one of the units already has for another secret.
func (s *secret) checkLabel(label string, units []*Unit) error {
	for _, other := range s.model.c.secrets {
		if label != "" && other != s && slices.ContainsFunc(units, func(u *Unit) bool { return other.labelFor(u) == label }) {
			return fmt.Errorf("secret with label %q already exists", label)
		}
	}
	return nil
}

// owners are the units that see the secret under its owner's label.
func (s *secret) owners() []*Unit {
	if s.unit != nil {
		return []*Unit{s.unit}
	}
	return s.app.units
}

func (s *secret) pinned(r *revision) bool {
	for u, reader := range s.readers {
		if reader.pinned == r.number && s.readableBy(u) {
			return true
		}
	}
	return false
}

// checkContent applies Juju's rules for keys and sizes, which count base64.
func (c *Controller) checkContent(content SecretContent) error {
	maxValue, maxTotal := c.version.secretLimits()
	total := 0
	for _, key := range sortedKeys(content) {
		if !secretKey.MatchString(key) {
			return invalidf("key %q not valid", key)
		}
		size := base64.StdEncoding.EncodedLen(len(content[key]))
		if size > maxValue {
			return invalidf("base64 encoded secret content for key %q too large: %d bytes", key, size)
		}
		total += size
	}
	if total > maxTotal {
		return invalidf("base64 encoded secret content too large: %d bytes", total)
	}
	return nil
}

// validRotation reports whether policy is one of Juju's, or empty.
func validRotation(policy juju.RotatePolicy) bool {
	return policy == "" || policy == juju.RotateNever || !nextRotation(policy, time.Time{}).IsZero()
}

// nextRotation is the zero time for "never" and for what is not a policy.
func nextRotation(policy juju.RotatePolicy, now time.Time) time.Time {
	switch policy {
	case juju.RotateHourly:
		return now.Add(time.Hour)
	case juju.RotateDaily:
		return now.AddDate(0, 0, 1)
	case juju.RotateWeekly:
		return now.AddDate(0, 0, 7)
	case juju.RotateMonthly:
		return now.AddDate(0, 1, 0)
	case juju.RotateQuarterly:
		return now.AddDate(0, 3, 0)
	case juju.RotateYearly:
		return now.AddDate(1, 0, 0)
	default:
		return time.Time{}
	}
}
