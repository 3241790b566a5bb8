package jujutest

import (
	"slices"
	"time"
)

// maxStatusLog is how many changes of one status are remembered.
const maxStatusLog = 100

// StatusChange is one line of "juju show-status-log".
type StatusChange struct {
	Status Status
	Since  time.Time
}

func logged(log []StatusChange, change StatusChange) []StatusChange {
	return append(slices.Clone(log[max(0, len(log)-maxStatusLog+1):]), change)
}

// StatusLog returns the latest 100 changes of the workload's status, oldest
// first. It includes those that a hook made and then replaced.
func (u *Unit) StatusLog() []StatusChange {
	defer u.c.lock()()
	return slices.Clone(u.status.log)
}

// StatusLog returns the latest 100 statuses that leaders set, oldest first.
func (a *Application) StatusLog() []StatusChange {
	defer a.c.lock()()
	return slices.Clone(a.status.log)
}
