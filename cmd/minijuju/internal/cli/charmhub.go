package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// charmsVariable maps Charmhub's names to local charms: NAME=PATH entries, with
// colons between them.
const charmsVariable = "MINIJUJU_CHARMS"

// origin is the Charmhub charm that a local one stands in for. It is zero for a
// charm that was named by its path.
type origin struct {
	name, channel, path string
}

// standIn looks a Charmhub name up. The last entry for a name counts.
func (s *session) standIn(name string) (origin, error) {
	name = strings.TrimPrefix(name, "ch:")
	var found origin
	for _, entry := range filepath.SplitList(s.Getenv(charmsVariable)) {
		key, path, _ := strings.Cut(entry, "=")
		key, path = strings.TrimSpace(key), strings.TrimSpace(path)
		switch {
		case key == "" && path == "":
		case key == "" || path == "":
			return origin{}, fmt.Errorf("%s has the entry %q: write each as NAME=PATH, with colons between them", charmsVariable, entry)
		case key == name:
			found = origin{name: name, path: s.Abs(path)}
		}
	}
	return found, nil
}

// fullChannel adds the track or the risk that a channel leaves out.
func fullChannel(channel string) string {
	channel = cmp.Or(channel, "stable")
	switch {
	case slices.Contains([]string{"stable", "candidate", "beta", "edge"}, track(channel)):
		return "latest/" + channel
	case !strings.Contains(channel, "/"):
		return channel + "/stable"
	}
	return channel
}
