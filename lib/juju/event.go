package juju

import (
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

	event := Event{Kind: EventKind(name), Name: name}
	// prefixed finds the kind from the end of the name, since the prefix may
	// hold hyphens of its own.
	prefixed := func(kinds ...EventKind) (prefix string, ok bool) {
		for _, kind := range kinds {
			if prefix, ok := strings.CutSuffix("-"+name, "-"+string(kind)); ok {
				event.Kind = kind
				return strings.TrimPrefix(prefix, "-"), true
			}
		}
		return "", false
	}
	if endpoint, ok := prefixed(RelationCreated, RelationJoined, RelationChanged, RelationDeparted, RelationBroken); ok {
		event.Relation = &RelationEvent{
			Endpoint:      endpoint,
			ID:            parseRelationID(env("JUJU_RELATION_ID")),
			RemoteApp:     env("JUJU_REMOTE_APP"),
			RemoteUnit:    Unit(env("JUJU_REMOTE_UNIT")),
			DepartingUnit: Unit(env("JUJU_DEPARTING_UNIT")),
		}
	} else if _, ok := prefixed(StorageAttached, StorageDetaching); ok {
		event.Storage = &Storage{ID: env("JUJU_STORAGE_ID"), Kind: env("JUJU_STORAGE_KIND"), Location: env("JUJU_STORAGE_LOCATION")}
	} else if container, ok := prefixed(PebbleReady, PebbleCustomNotice, PebbleCheckFailed, PebbleCheckRecovered); ok {
		event.Workload = &WorkloadEvent{
			Container:  container,
			NoticeID:   env("JUJU_NOTICE_ID"),
			NoticeType: env("JUJU_NOTICE_TYPE"),
			NoticeKey:  env("JUJU_NOTICE_KEY"),
			Check:      env("JUJU_PEBBLE_CHECK_NAME"),
		}
	} else if strings.HasPrefix(name, "secret-") {
		revision, _ := strconv.Atoi(env("JUJU_SECRET_REVISION")) // 0 where Juju gives none
		event.Secret = &SecretEvent{ID: SecretID(env("JUJU_SECRET_ID")), Label: SecretLabel(env("JUJU_SECRET_LABEL")), Revision: revision}
		if event.Kind == SecretExpired && event.Secret.Label == h.alarmLabel() {
			event.Kind, event.Secret = Alarm, nil
		}
	}
	return event
}
