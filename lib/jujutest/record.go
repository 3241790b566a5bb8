package jujutest

import (
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Record is what happened in one hook, action or command.
type Record struct {
	Model, Unit string
	Event       Event
	// Leader is whether the unit led when the hook began.
	Leader bool
	// Start is on the controller's clock.
	Start time.Time
	// Err is nil on success. Otherwise it matches [ErrFailed] and wraps the
	// cause, which may be a commit that failed after exit status 0.
	Err      error
	ExitCode int

	// Calls are the hook tools called, in order.
	Calls []ToolCall
	// Writes are the changes that were committed. Writing a value that is
	// already there is a call, but no change.
	Writes []Write
	Logs   []LogEntry

	// Duration is the real time that the charm took.
	Duration time.Duration
	// PeakRSS is, on Linux, the most memory in bytes that the charm's process had
	// used by its last tool call.
	PeakRSS int64

	// Task is the id of an action or command.
	Task string
	// Stdout and Stderr are the output of an action or command.
	Stdout, Stderr string
	// Results are those of action-set: strings, and maps of the same.
	Results map[string]any
	// Progress holds the messages of action-log.
	Progress []string
	// Failure is why an action failed: the message of action-fail, if any.
	Failure string
}

// ToolCall is one call of a hook tool, and how it ended.
type ToolCall struct {
	juju.Call
	// Err is nil, or a [*juju.ToolError], or whatever a [Fault] gave.
	Err error
}

// Write is one committed change.
type Write struct {
	Kind WriteKind
	// Target is a secret's label or else its id, or a relation as "db:3".
	Target string
}

// String returns the kind and the target.
func (w Write) String() string {
	if w.Target == "" {
		return string(w.Kind)
	}
	return string(w.Kind) + " " + w.Target
}

// WriteKind is what a [Write] changed.
type WriteKind string

// The kinds of write, in the order of a commit.
const (
	SecretRemoved WriteKind = "secret removed"
	SecretCreated WriteKind = "secret created"
	SecretUpdated WriteKind = "secret updated"
	SecretGranted WriteKind = "secret granted"
	SecretRevoked WriteKind = "secret revoked"
	UnitDataSet   WriteKind = "unit databag"
	AppDataSet    WriteKind = "application databag"
	UnitStateSet  WriteKind = "unit state"
	PortsSet      WriteKind = "ports"
	StorageAdded  WriteKind = "storage added"
)
