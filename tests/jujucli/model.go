package jujucli

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Model is one Juju model. Its name is also its Kubernetes namespace.
type Model struct {
	Name string

	client *Client
}

// Command returns a juju command that acts on the model. An action may take
// [rig.Patience], since on a busy machine it can queue for longer than juju's minute.
func (m *Model) Command(ctx context.Context, args ...string) *exec.Cmd {
	if args[0] == "run" {
		args = append([]string{"run", "--wait", rig.Patience.String()}, args[1:]...)
	}
	cmd := m.client.command(ctx, args...)
	cmd.Env = append(cmd.Env, "JUJU_MODEL="+m.Name)
	return cmd
}

// Run runs a juju command and returns its standard output.
func (m *Model) Run(ctx context.Context, args ...string) (string, error) {
	return rig.Output(m.Command(ctx, args...))
}

// Action runs an action on an application's leader and returns one of its
// results. Parameters are written as key=value.
func (m *Model) Action(ctx context.Context, app, action, result string, params ...string) (string, error) {
	var tasks map[string]struct{ Results map[string]any }
	if err := m.decode(ctx, &tasks, append([]string{"run", app + "/leader", action}, params...)...); err != nil {
		return "", err
	}
	for _, task := range tasks {
		if text, ok := task.Results[result].(string); ok {
			return text, nil
		}
	}
	return "", fmt.Errorf("action %s has no result %q: %v", action, result, tasks)
}

// PrivateKeys counts the private keys in the Juju secrets of an application
// and its units.
func (m *Model) PrivateKeys(ctx context.Context, app string) (keys int, err error) {
	// A hook may remove its alarm, which is a secret too, between the list and the read.
	err = rig.Eventually(ctx, func(ctx context.Context) (err error) {
		keys, err = m.countPrivateKeys(ctx, app)
		return err
	})
	return keys, err
}

func (m *Model) countPrivateKeys(ctx context.Context, app string) (int, error) {
	var secrets map[string]struct{ Owner string }
	if err := m.decode(ctx, &secrets, "secrets"); err != nil {
		return 0, err
	}
	keys := 0
	for id, secret := range secrets {
		if owner, _, _ := strings.Cut(secret.Owner, "/"); owner != app {
			continue
		}
		content, err := m.Run(ctx, "show-secret", id, "--reveal", "--format=json")
		if err != nil {
			return 0, err
		}
		keys += strings.Count(content, "PRIVATE KEY-----") / 2 // BEGIN and END
	}
	return keys, nil
}

// Report returns, for a failed test, the model's last warnings and errors, its
// status and the end of its log.
func (m *Model) Report(ctx context.Context) string {
	status, _ := m.Command(ctx, "status", "--relations").CombinedOutput()
	return fmt.Sprintf("Warnings and errors:\n%s\n\n%s\nThe end of the log:\n%s", m.lastLog(ctx, "WARNING", 10), status, m.lastLog(ctx, "INFO", 25))
}

// lastLog returns the last lines of the model's log at a level or above.
func (m *Model) lastLog(ctx context.Context, level string, count int) string {
	log, _ := m.Command(ctx, "debug-log", "--replay", "--no-tail", "--level", level).CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// Destroy removes the model and everything in it.
func (m *Model) Destroy(ctx context.Context) error {
	_, err := m.Run(ctx, "destroy-model", m.Name, "--no-prompt", "--destroy-storage", "--force")
	return err
}

func (m *Model) decode(ctx context.Context, out any, args ...string) error {
	text, err := m.Run(ctx, append(args, "--format=json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), out)
}

// ConfigFlags turns key=value options into the flags of juju deploy.
func ConfigFlags(options ...string) []string {
	var flags []string
	for _, option := range options {
		flags = append(flags, "--config", option)
	}
	return flags
}
