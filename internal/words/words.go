// Package words spells values the same way in every status message.
package words

import (
	"fmt"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Time spells a moment. Messages never say "in 3 days", which would go stale.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Notes spells a pair's notes for the end of a status. It is empty without any.
func Notes(notes []string) string {
	if len(notes) == 0 {
		return ""
	}
	return " (" + strings.Join(notes, "; ") + ")"
}

// Names lists the first few names and counts the rest.
func Names(names pki.Names) string { return List(names.Strings()) }

// List joins the first few items and counts the rest.
func List(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// Standby rewords the status of a certificate that is not being
// served, because another source comes first.
func Standby(status juju.Status) juju.Status {
	if status.Level == juju.LevelWaiting {
		status.Level = juju.LevelActive
	}
	status.Message = "standby: " + status.Message
	return status
}
