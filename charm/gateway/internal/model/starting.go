package model

import (
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/times"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	// StartPatience is how long a pod, a Service or a controller may take to
	// appear. It is also Kubernetes's default deadline for a rollout.
	StartPatience = 10 * time.Minute
	// VerdictPatience is how long a running controller may complain while it
	// catches up with a change.
	VerdictPatience = time.Minute
)

// Grace is the time after a change in which trouble counts as still starting.
type Grace struct {
	Since, Now time.Time
	Patience   time.Duration
}

func (g Grace) end() time.Time { return g.Since.Add(g.Patience) }

// Over reports whether the time is up. It never is after an undated change.
func (g Grace) Over() bool { return !g.Since.IsZero() && !g.Now.Before(g.end()) }

// Waiting makes a blocked condition a waiting one while the grace lasts.
func (g Grace) Waiting(c Condition) Condition {
	if g.Over() {
		return c
	}
	if i := strings.LastIndex(c.Message, "; "); i >= 0 {
		c.Message = c.Message[:i] + "; if that lasts, " + c.Message[i+len("; "):]
	}
	c.Status = juju.Waiting("starting: %s", c.Message)
	if !g.Since.IsZero() {
		c.Recheck = g.recheck()
	}
	return c
}

// recheck returns when to look again: soon at first, and then less often. The
// times are round, so that everything which is starting shares one alarm.
func (g Grace) recheck() time.Time {
	interval := time.Minute
	switch age := g.Now.Sub(g.Since); {
	case age < 30*time.Second:
		interval = 5 * time.Second
	case age < 2*time.Minute:
		interval = 15 * time.Second
	}
	if next := times.Later(g.Since, g.Now).Truncate(interval).Add(interval); next.Before(g.end()) {
		return next
	}
	return g.end()
}
