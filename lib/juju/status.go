package juju

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/juju/errors"
)

// Level is a workload status as juju status shows it.
type Level string

// The levels that a charm may set, least severe first.
const (
	LevelActive      Level = "active"
	LevelWaiting     Level = "waiting"
	LevelMaintenance Level = "maintenance"
	LevelBlocked     Level = "blocked"
)

func (l Level) severity() int {
	return slices.Index([]Level{LevelActive, LevelWaiting, LevelMaintenance, LevelBlocked}, l)
}

// Status is a level and a message for the operator. It is also an error: a
// [Charm] that returns one stops there, reports it and succeeds.
type Status struct {
	Level   Level
	Message string
}

// Error returns the message, without the level.
func (s Status) Error() string { return s.Message }

// Active says that the charm is doing its job.
func Active(format string, args ...any) Status {
	return Status{LevelActive, fmt.Sprintf(format, args...)}
}

// Waiting says that the charm needs something that will come without the
// operator's help. Say what, and from whom.
func Waiting(format string, args ...any) Status {
	return Status{LevelWaiting, fmt.Sprintf(format, args...)}
}

// Maintenance says that the charm is still busy when the hook ends. For work
// within a hook, use [Hook.ShowProgress].
func Maintenance(format string, args ...any) Status {
	return Status{LevelMaintenance, fmt.Sprintf(format, args...)}
}

// Blocked says that the operator must act. Name the cause and the next step.
func Blocked(format string, args ...any) Status {
	return Status{LevelBlocked, fmt.Sprintf(format, args...)}
}

// Report offers a status for this unit. When the hook ends the most severe
// level offered is set, once, with the messages of that level joined. A charm
// that reports nothing is active.
func (h *Hook) Report(status ...Status) { h.unitStatus = append(h.unitStatus, status...) }

// ReportApp is [Hook.Report] for the application's status. It has no effect on
// a follower. While a charm has never set one, Juju shows its worst unit's.
func (h *Hook) ReportApp(status ...Status) { h.appStatus = append(h.appStatus, status...) }

// ShowProgress shows a maintenance status at once, such as "migrating the
// database", for work that takes a while. It lasts until the next call or the end
// of the hook, and has no part in the status that is set then. After an error
// nothing is shown, and the work can go on.
func (h *Hook) ShowProgress(ctx context.Context, format string, args ...any) error {
	before, err := h.CurrentStatus(ctx)
	if err != nil {
		return err
	}
	if before.Level.severity() < 0 {
		before = Waiting("waiting for the next hook") // A charm cannot set "unknown" or "error".
	}
	h.beforeProgress = &before
	return h.showStatus(ctx, Maintenance("%s", oneLine(fmt.Sprintf(format, args...))))
}

// endProgress puts the earlier status back, for a hook that sets none of its own.
func (h *Hook) endProgress(ctx context.Context) error {
	if h.beforeProgress == nil {
		return nil
	}
	return h.showStatus(ctx, *h.beforeProgress)
}

func (h *Hook) showStatus(ctx context.Context, status Status) error {
	return h.do(ctx, "set the unit's status", "status-set", "--", string(status.Level), status.Message)
}

// CurrentStatus returns the status that this unit had when the hook began.
func (h *Hook) CurrentStatus(ctx context.Context) (Status, error) {
	got, err := decode[shownStatus](h.askOnce(ctx, "status-get", "--include-data"), "the unit's status")
	return Status(got), err
}

// CurrentAppStatus is [Hook.CurrentStatus] for the application. Only the leader
// may call it; others get Forbidden.
func (h *Hook) CurrentAppStatus(ctx context.Context) (Status, error) {
	if err := h.requireLeader(ctx, "read the application's status"); err != nil {
		return Status{}, err
	}
	got, err := decode[struct {
		App shownStatus `json:"application-status"`
	}](h.askOnce(ctx, "status-get", "--include-data", "--application"), "the application's status")
	return Status(got.App), err
}

// shownStatus is a [Status] as status-get prints it.
type shownStatus struct {
	Level   Level  `json:"status"`
	Message string `json:"message"`
}

// SetWorkloadVersion sets the version that juju status shows for the
// application. It takes effect at once.
func (h *Hook) SetWorkloadVersion(ctx context.Context, version string) error {
	return h.do(ctx, "set the workload version", "application-version-set", "--", oneLine(version))
}

type statuses []Status

func (all statuses) worst() Status {
	level := LevelActive
	var messages []string
	for _, status := range all {
		if status.Level.severity() > level.severity() {
			level, messages = status.Level, nil
		}
		if status.Level == level && status.Message != "" && !slices.Contains(messages, status.Message) {
			messages = append(messages, status.Message)
		}
	}
	return Status{level, oneLine(strings.Join(messages, "; "))}
}

func (h *Hook) setStatus(ctx context.Context) error {
	// Juju sets its own status around teardown, and an action that reports
	// nothing has learned nothing that would justify "active".
	silent := []EventKind{Stop, Remove, ActionRun}
	if len(h.unitStatus) > 0 || !slices.Contains(silent, h.Event.Kind) && !h.skipped() {
		if err := h.showStatus(ctx, h.unitStatus.worst()); err != nil {
			return err
		}
	} else if err := h.endProgress(ctx); err != nil {
		return err
	}
	if len(h.appStatus) == 0 {
		return nil
	}
	if leader, err := h.IsLeader(ctx); err != nil || !leader {
		return err
	}
	app := h.appStatus.worst()
	err := h.do(ctx, "set the application's status", "status-set", "--application", "--", string(app.Level), app.Message)
	if errors.Is(err, errors.Forbidden) {
		return nil // leadership has just moved, and the new leader will set it
	}
	return err
}

// maxMessage bounds a status message, in characters.
const maxMessage = 1000

// oneLine makes text safe for a terminal: messages often quote other charms.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxMessage {
		return string(line[:maxMessage-1]) + "…"
	}
	return string(line)
}
