package juju

import (
	"slices"
	"strconv"
	"strings"
)

// EventKind is the sort of an event. Its value is the hook's name without the
// endpoint, storage or container in front. Juju may send kinds not listed here.
type EventKind string

// The kinds of event.
const (
	Install               EventKind = "install"
	Start                 EventKind = "start"
	Stop                  EventKind = "stop" // also before a pod is replaced; only Remove means removal
	Remove                EventKind = "remove"
	ConfigChanged         EventKind = "config-changed"
	UpgradeCharm          EventKind = "upgrade-charm"
	UpdateStatus          EventKind = "update-status"
	LeaderElected         EventKind = "leader-elected"
	LeaderSettingsChanged EventKind = "leader-settings-changed"

	RelationCreated  EventKind = "relation-created"
	RelationJoined   EventKind = "relation-joined"
	RelationChanged  EventKind = "relation-changed"
	RelationDeparted EventKind = "relation-departed"
	RelationBroken   EventKind = "relation-broken"

	SecretChanged EventKind = "secret-changed"
	SecretExpired EventKind = "secret-expired"
	SecretRemove  EventKind = "secret-remove" // [Run] removes the revision itself
	SecretRotate  EventKind = "secret-rotate"

	StorageAttached  EventKind = "storage-attached"
	StorageDetaching EventKind = "storage-detaching"

	PebbleReady          EventKind = "pebble-ready"
	PebbleCustomNotice   EventKind = "pebble-custom-notice"
	PebbleCheckFailed    EventKind = "pebble-check-failed"
	PebbleCheckRecovered EventKind = "pebble-check-recovered"

	// Alarm is the wake-up asked for with [Hook.WakeAt].
	Alarm EventKind = "alarm"
	// ActionRun is an action started with juju run.
	ActionRun EventKind = "action"
	// Exec is the charm's binary started by hand, under juju exec.
	Exec EventKind = "exec"
)

// Event says what woke the charm. Of its pointers only the one for its kind is
// set.
type Event struct {
	Kind EventKind
	// Name is the hook's or action's full name, such as "db-relation-changed".
	Name string

	Relation *RelationEvent
	Secret   *SecretEvent
	Storage  *Storage
	Workload *WorkloadEvent
	Action   *Action
}

// RelationEvent holds the details of a relation hook. It names the relation
// but gives no access to it: that comes from [Hook.Relations] alone.
type RelationEvent struct {
	Endpoint string
	ID       RelationID
	// RemoteApp may be empty in relation-broken.
	RemoteApp string
	// RemoteUnit is empty in created, in broken, and in changed for
	// application data.
	RemoteUnit Unit
	// DepartingUnit is set in departed. It may be this unit.
	DepartingUnit Unit
}

// SecretEvent holds the details of a secret hook.
type SecretEvent struct {
	ID    SecretID
	Label SecretLabel
	// Revision is set in secret-expired and secret-remove.
	Revision int
}

// WorkloadEvent holds the details of a Pebble hook.
type WorkloadEvent struct {
	Container string
	// NoticeID, NoticeType and NoticeKey are set in pebble-custom-notice.
	NoticeID, NoticeType, NoticeKey string
	// Check is set in pebble-check-failed and pebble-check-recovered.
	Check string
}

func readEvent(h *Hook) Event {
	env := h.agent.Getenv
	folder, name, _ := strings.Cut(env("JUJU_DISPATCH_PATH"), "/")
	switch {
	case folder == "actions":
		return Event{Kind: ActionRun, Name: name, Action: &Action{Name: name, ID: env("JUJU_ACTION_UUID"), hook: h}}
	case name == "", EventKind(name) == ActionRun: // no hook has that name
		return Event{Kind: Exec}
	}

	subject, kind := splitHookName(name)
	event := Event{Kind: kind, Name: name}
	switch {
	case slices.Contains(relationKinds, kind):
		event.Relation = &RelationEvent{
			Endpoint:      subject,
			ID:            parseRelationID(env("JUJU_RELATION_ID")),
			RemoteApp:     env("JUJU_REMOTE_APP"),
			RemoteUnit:    Unit(env("JUJU_REMOTE_UNIT")),
			DepartingUnit: Unit(env("JUJU_DEPARTING_UNIT")),
		}
	case slices.Contains(storageKinds, kind):
		event.Storage = &Storage{ID: env("JUJU_STORAGE_ID"), Kind: env("JUJU_STORAGE_KIND"), Location: env("JUJU_STORAGE_LOCATION")}
	case slices.Contains(pebbleKinds, kind):
		event.Workload = &WorkloadEvent{
			Container:  subject,
			NoticeID:   env("JUJU_NOTICE_ID"),
			NoticeType: env("JUJU_NOTICE_TYPE"),
			NoticeKey:  env("JUJU_NOTICE_KEY"),
			Check:      env("JUJU_PEBBLE_CHECK_NAME"),
		}
	case strings.HasPrefix(name, "secret-"):
		revision, _ := strconv.Atoi(env("JUJU_SECRET_REVISION")) // 0 where Juju gives none
		event.Secret = &SecretEvent{ID: SecretID(env("JUJU_SECRET_ID")), Label: SecretLabel(env("JUJU_SECRET_LABEL")), Revision: revision}
		if event.Kind == SecretExpired && event.Secret.Label == h.alarmLabel() {
			event.Kind, event.Secret = Alarm, nil
		}
	}
	return event
}

// The kinds whose hooks begin with the name of an endpoint, storage or container.
var (
	relationKinds = []EventKind{RelationCreated, RelationJoined, RelationChanged, RelationDeparted, RelationBroken}
	storageKinds  = []EventKind{StorageAttached, StorageDetaching}
	pebbleKinds   = []EventKind{PebbleReady, PebbleCustomNotice, PebbleCheckFailed, PebbleCheckRecovered}
)

// splitHookName takes "db-relation-joined" apart into db and its kind. It works
// from the end, since the subject may hold hyphens of its own.
func splitHookName(name string) (subject string, kind EventKind) {
	for _, kind := range slices.Concat(relationKinds, storageKinds, pebbleKinds) {
		if subject, ok := strings.CutSuffix("-"+name, "-"+string(kind)); ok {
			return strings.TrimPrefix(subject, "-"), kind
		}
	}
	return "", EventKind(name)
}
