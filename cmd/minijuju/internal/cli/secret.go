package cli

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func secretCommands() []command {
	const content = " [KEY[#base64|#file]=VALUE...]"
	return []command{
		{name: "add-secret", args: "NAME" + content, purpose: "Add a user secret and print its URI.", define: addSecret},
		{name: "update-secret", args: "NAME|URI" + content, purpose: "Change a user secret's content, name or description.", define: updateSecret},
		{name: "grant-secret", args: "NAME|URI APP[,...]", purpose: "Let applications read a user secret.", define: plain(changeAccess((*model).GrantSecret))},
		{name: "revoke-secret", args: "NAME|URI APP[,...]", purpose: "Stop applications reading a user secret.", define: plain(changeAccess((*model).RevokeSecret))},
		{name: "remove-secret", args: "NAME|URI", purpose: "Remove a user secret.", define: removeSecret},
		{name: "secrets", aliases: []string{"list-secrets"}, purpose: "List the secrets of users and charms.", define: listSecrets},
		{name: "show-secret", args: "NAME|URI", purpose: "Show one secret.", define: showSecret},
	}
}

func secretOptions(f *pflag.FlagSet) (file, info *string) {
	return f.String("file", "", "A YAML or JSON `FILE` of keys and values"), f.String("info", "", "A description")
}

func addSecret(f *pflag.FlagSet) runFunc {
	file, info := secretOptions(f)
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) == 0 || strings.Contains(args[0], "=") {
			return usagef("secret name needs to be supplied as the first argument")
		}
		content, err := s.secretContent(*file, args[1:])
		if err != nil {
			return err
		}
		uri, err := m.AddSecret(args[0], content)
		if err != nil {
			return err
		}
		m.describeSecret(secretID(uri), *info)
		_, err = fmt.Fprintln(s.Stdout, uri)
		return err
	})
}

func updateSecret(f *pflag.FlagSet) runFunc {
	file, info := secretOptions(f)
	name := f.String("name", "", "A new `NAME`")
	prune := f.Bool("auto-prune", false, "From now on, remove old revisions that no unit tracks")
	return inModel(func(s *session, m *model, args []string) error {
		if len(args) == 0 {
			return usagef("missing secret URI")
		}
		secret, err := m.findSecret(args[0])
		if err != nil {
			return err
		}
		content, err := s.secretContent(*file, args[1:])
		if err != nil {
			return err
		}
		if secret.Owner != "" {
			return fmt.Errorf("secret %q belongs to %s: only a user secret can be updated", args[0], secret.Owner)
		}
		if other, err := m.findSecret(*name); *name != "" && err == nil && other.Owner == "" && other.ID != secret.ID {
			return fmt.Errorf("secret with name %q already exists", *name)
		}
		if len(content) > 0 || *name == "" && !f.Changed("info") && !f.Changed("auto-prune") {
			if err := m.UpdateSecret(secret.ID, content); err != nil {
				return err
			}
		}
		if f.Changed("info") {
			m.describeSecret(secret.ID, *info)
		}
		if f.Changed("auto-prune") {
			m.mu.Lock()
			m.autoPrune[secret.ID] = *prune
			m.mu.Unlock()
		}
		m.pruneSecrets()
		if *name == "" {
			return nil
		}
		return m.RenameSecret(secret.ID, *name)
	})
}

// pruneSecrets does the work of --auto-prune. A revision can fall out of use
// with an update or with a hook.
func (m *model) pruneSecrets() {
	m.mu.Lock()
	secrets := maps.Clone(m.autoPrune)
	m.mu.Unlock()
	for id, prune := range secrets {
		if prune {
			_ = m.PruneSecret(id) // It fails only for a secret that has been removed.
		}
	}
}

// secretContent reads a secret's values. The content of a KEY#file is taken byte
// for byte, as Juju takes it: making sense of it is the charm's job.
func (s *session) secretContent(file string, args []string) (jujutest.SecretContent, error) {
	values, err := s.secretFile(file)
	if err != nil {
		return nil, err
	}
	for i, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		if key == "" || strings.Trim(value, "=") == "" {
			return nil, usagef("key value number %d not valid: write it as KEY=VALUE", i+1)
		}
		if name, ok := strings.CutSuffix(key, "#file"); ok {
			data, err := s.ReadFile(value)
			if err != nil {
				return nil, fmt.Errorf("reading content for secret key %q: %w", name, err)
			}
			key, value = name, string(data)
		}
		values[key] = value
	}
	content := jujutest.SecretContent{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name, encoded := strings.CutSuffix(key, "#base64")
		if _, repeated := content[name]; repeated {
			return nil, usagef("key %q specified more than once", name)
		}
		content[name] = values[key]
		if encoded {
			data, err := base64.StdEncoding.DecodeString(values[key])
			if err != nil {
				return nil, fmt.Errorf("the value of %s is not base64: %w", key, err)
			}
			content[name] = string(data)
		}
	}
	return content, nil
}

func (s *session) secretFile(path string) (map[string]string, error) {
	if path == "" {
		return map[string]string{}, nil
	}
	text, err := s.readText(path)
	if err != nil {
		return nil, err
	}
	// JSON comes first because YAML 1.1 lacks some of its escapes.
	var read map[string]string
	if json.Unmarshal(text, &read) != nil {
		read = nil
		if err := decodeYAML(text, &read); err != nil {
			return nil, fmt.Errorf(`cannot read %s as lines of "key: value": %w`, path, err)
		}
	}
	if len(read) == 0 {
		return nil, fmt.Errorf("missing secret value: %s is empty", path)
	}
	return read, nil
}

func changeAccess(change func(*model, string, *jujutest.Application) error) runFunc {
	return inModel(func(_ *session, m *model, args []string) error {
		if err := expectArgs(args, "secret URI or name", "application"); err != nil {
			return err
		}
		for _, name := range splitList(args[1]) {
			app, err := m.Application(name)
			if err != nil {
				return err
			}
			if err := change(m, args[0], app); err != nil {
				return err
			}
		}
		return nil
	})
}

func removeSecret(f *pflag.FlagSet) runFunc {
	revision := f.Int("revision", 0, "Remove only this revision")
	return inModel(func(_ *session, m *model, args []string) error {
		if err := expectArgs(args, "secret URI or name"); err != nil {
			return err
		}
		if f.Changed("revision") {
			return m.RemoveSecretRevision(args[0], *revision)
		}
		return m.RemoveSecret(args[0])
	})
}

// findSecret takes a URI, an id, the name of a user secret or an owner's label.
func (m *model) findSecret(name string) (jujutest.SecretInfo, error) {
	secrets := m.Secrets()
	for _, matches := range []func(jujutest.SecretInfo) bool{
		func(s jujutest.SecretInfo) bool { return s.ID == secretID(name) },
		func(s jujutest.SecretInfo) bool { return s.Label == name && s.Owner == "" },
		func(s jujutest.SecretInfo) bool { return s.Label == name && name != "" },
	} {
		if i := slices.IndexFunc(secrets, matches); i >= 0 {
			return secrets[i], nil
		}
	}
	return jujutest.SecretInfo{}, fmt.Errorf("secret %q not found", name)
}

func secretID(uri string) string { return uri[strings.LastIndexAny(uri, ":/")+1:] }

func (m *model) describeSecret(id, description string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.descriptions[id] = description
}
