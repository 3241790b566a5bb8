package model

import (
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	// StartPatience is how long a pod, a Service or a controller may take to
	// appear. It is also Kubernetes's default deadline for a rollout.
	StartPatience = 10 * time.Minute
	// VerdictPatience is how long a running controller may complain, or say
	// nothing, while it catches up with a change.
	VerdictPatience = time.Minute

	firstRecheck = 5 * time.Second
)

// Grace is the time after a change in which trouble counts as still starting.
type Grace struct {
	Since, Now time.Time
	Patience   time.Duration
}

func (g Grace) end() time.Time { return g.Since.Add(g.Patience) }

// Over reports whether the time is up. It never is after an undated change.
func (g Grace) Over() bool { return !g.Since.IsZero() && !g.Now.Before(g.end()) }

// Waiting makes a blocked condition a waiting one while the grace lasts. It is
// looked at again after 5 s, and then at growing intervals.
func (g Grace) Waiting(c Condition) Condition {
	if g.Over() {
		return c
	}
	c = g.Noted(c)
	c.Level = juju.LevelWaiting
	for wait := firstRecheck; wait < g.Patience; wait += min(wait, time.Minute) {
		if at := g.Since.Add(wait); at.After(g.Now) {
			c.Recheck = at
			break
		}
	}
	return c
}

// Noted makes a blocked condition a note on the active status while the grace
// lasts. It is for what a deployment may simply not have come to yet.
func (g Grace) Noted(c Condition) Condition {
	if g.Over() {
		return c
	}
	if i := strings.LastIndex(c.Message, "; "); i >= 0 {
		c.Message = c.Message[:i] + "; if that lasts, " + c.Message[i+len("; "):]
	}
	c.Status = juju.Active("starting: %s", c.Message)
	if !g.Since.IsZero() {
		c.Recheck = g.end()
	}
	return c
}

// Silent says nothing of a condition while the grace lasts.
func (g Grace) Silent(c Condition) Condition {
	if g.Over() {
		return c
	}
	c = g.Noted(c)
	c.Message = ""
	return c
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
