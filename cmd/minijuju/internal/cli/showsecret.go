package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

type secretDetails struct {
	Revision    int              `json:"revision" yaml:"revision"`
	Expires     *time.Time       `json:"expires,omitempty" yaml:"expires,omitempty"`
	Rotation    string           `json:"rotation,omitempty" yaml:"rotation,omitempty"`
	Owner       string           `json:"owner" yaml:"owner"`
	Description string           `json:"description,omitempty" yaml:"description,omitempty"`
	Name        string           `json:"name,omitempty" yaml:"name,omitempty"`
	Label       string           `json:"label,omitempty" yaml:"label,omitempty"`
	Created     time.Time        `json:"created" yaml:"created"`
	Updated     time.Time        `json:"updated" yaml:"updated"`
	Content     *secretValue     `json:"content,omitempty" yaml:"content,omitempty"`
	Revisions   []secretRevision `json:"revisions,omitempty" yaml:"revisions,omitempty"`
	Access      []secretAccess   `json:"access,omitempty" yaml:"access,omitempty"`
}

// secretValue is below "Data" in juju's JSON, but not in its YAML.
type secretValue struct {
	Data map[string]string `json:"Data" yaml:",inline"`
}

type secretRevision struct {
	Revision int        `json:"revision" yaml:"revision"`
	Backend  string     `json:"backend" yaml:"backend"`
	Created  time.Time  `json:"created" yaml:"created"`
	Updated  time.Time  `json:"updated" yaml:"updated"`
	Expires  *time.Time `json:"expires,omitempty" yaml:"expires,omitempty"`
}

type secretAccess struct {
	Target string `json:"target" yaml:"target"`
	Scope  string `json:"scope" yaml:"scope"`
	Role   string `json:"role" yaml:"role"`
}

func (m *model) secretDetails(secret jujutest.SecretInfo, withRevisions bool) secretDetails {
	stamp := func(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
	details := secretDetails{
		Rotation: string(secret.Rotate), Owner: secret.Owner, Description: secret.Description, Label: secret.Label,
		Created: stamp(secret.Created), Updated: stamp(secret.Updated),
	}
	for _, r := range secret.Revisions {
		details.Revision, details.Expires = r.Number, nil
		if !r.Expires.IsZero() {
			details.Expires = new(stamp(r.Expires))
		}
		if withRevisions {
			details.Revisions = append(details.Revisions, secretRevision{r.Number, "internal", stamp(r.Created), stamp(r.Created), details.Expires})
		}
	}
	if secret.Owner == "" {
		m.mu.Lock()
		defer m.mu.Unlock()
		details.Owner, details.Name, details.Label, details.Description = "<model>", secret.Label, "", m.descriptions[secret.ID]
	}
	return details
}

func listSecrets(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "tabular", "json", "yaml")
	revisions := f.Bool("revisions", false, "List the revisions, in JSON and YAML")
	owner := f.String("owner", "", "Only those of this `TAG`: application-NAME or unit-NAME-NUMBER")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args); err != nil {
			return err
		}
		if *owner != "" && !strings.HasPrefix(*owner, "application-") && !strings.HasPrefix(*owner, "unit-") {
			return fmt.Errorf("invalid owner %q: write application-NAME or unit-NAME-NUMBER", *owner)
		}
		shown, rows := map[string]secretDetails{}, table{{"ID", "Name", "Owner", "Rotation", "Revision", "Last updated"}}
		for _, secret := range m.Secrets() {
			if *owner != "" && *owner != entityTag(secret.Owner) {
				continue
			}
			d := m.secretDetails(secret, *revisions)
			shown[secret.ID] = d
			rows.add(secret.ID, cmp.Or(d.Name, "-"), d.Owner, cmp.Or(d.Rotation, "never"), strconv.Itoa(d.Revision), d.Updated.Format(time.RFC3339))
		}
		return out.write(s.Stdout, shown, func(w io.Writer) error { return writeTables(w, rows) })
	})
}

func showSecret(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "yaml", "json")
	reveal := f.Bool("reveal", false, "Show the content")
	revisions := f.Bool("revisions", false, "List the revisions")
	revision := f.UintP("revision", "r", 0, "The revision to reveal (default: the latest)")
	return inModel(func(s *session, m *model, args []string) error {
		if err := expectArgs(args, "secret URI or name"); err != nil {
			return err
		}
		if *revisions && (*reveal || *revision > 0) {
			return usagef("specify either --revisions, or --reveal and --revision, but not both")
		}
		secret, err := m.findSecret(args[0])
		if err != nil {
			return err
		}
		details := m.secretDetails(secret, *revisions)
		wanted := cmp.Or(int(*revision), details.Revision)
		i := slices.IndexFunc(secret.Revisions, func(r jujutest.RevisionInfo) bool { return r.Number == wanted })
		if i < 0 {
			return fmt.Errorf("secret revision %s/%d not found", secret.ID, wanted)
		}
		if *reveal {
			details.Content = &secretValue{secret.Revisions[i].Content}
		}
		if secret.Owner == "" {
			for _, name := range secret.Grants {
				details.Access = append(details.Access, secretAccess{entityTag(name), "model-" + m.UUID(), "view"})
			}
		}
		return out.write(s.Stdout, map[string]secretDetails{secret.ID: details}, nil)
	})
}
