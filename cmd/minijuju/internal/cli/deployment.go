package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/internal/pebble"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// deployment is what an application's pods get from outside the engine.
type deployment struct {
	meta     charmfile.Meta
	base     charmfile.Base
	origin   origin
	revision int
	// searchPath is the PATH of whoever deployed it, and pebble the one on it.
	searchPath, pebble string
	// kubeconfig is that of its ServiceAccount, or nil without a cluster.
	kubeconfig []byte
}

// url names the charm as show-unit and offers do.
func (d deployment) url() string {
	if d.origin.name != "" {
		return fmt.Sprintf("ch:%s/%s-%d", architecture(), d.origin.name, d.revision)
	}
	return fmt.Sprintf("local:%s-%d", d.meta.Name, d.revision)
}

func (m *model) deployment(application string) deployment {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.deployments[application]
}

func (m *model) setDeployment(application string, d deployment) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.deployments[application] = d
}

// deploy makes the application's account, and only then the application, so that
// its first hook can use it.
func (m *model) deploy(ctx context.Context, charm *jujutest.Charm, options jujutest.DeployOptions, d deployment) (err error) {
	m.accounts.Lock()
	defer m.accounts.Unlock()
	if _, err := m.Application(options.Name); err == nil {
		return fmt.Errorf("cannot add application %q: application already exists: give this one another name, or use refresh", options.Name)
	}
	if m.namespace != nil {
		defer func() {
			if err != nil {
				err = errors.Join(err, m.namespace.RemoveAccount(context.WithoutCancel(ctx), options.Name))
			}
		}()
		if d.kubeconfig, err = m.namespace.AddAccount(ctx, options.Name, options.Trust); err != nil {
			return err
		}
	}
	m.setDeployment(options.Name, d)
	_, err = m.Deploy(charm, options)
	return err
}

// setTrust changes the application's roles, and then tells its units.
func (m *model) setTrust(ctx context.Context, app *jujutest.Application, trust bool) error {
	m.accounts.Lock()
	defer m.accounts.Unlock()
	if m.namespace != nil {
		if err := m.namespace.SetTrust(ctx, app.Name(), trust); err != nil {
			return err
		}
	}
	app.SetTrust(trust)
	return nil
}

// retireAccount deletes a dying application's account after its last hook,
// unless another application has taken the name by then.
func (c *controller) retireAccount(m *model, app *jujutest.Application) {
	if m.namespace == nil {
		return
	}
	if err := poll(c.ctx, func() (bool, error) { return app.Info().Life == jujutest.Gone, nil }); err != nil {
		return // The controller is stopping, and deletes the whole namespace.
	}
	m.accounts.Lock()
	defer m.accounts.Unlock()
	if current, _ := c.lookUp(m.Name()); current != m {
		return
	}
	if _, err := m.Application(app.Name()); err == nil {
		return
	}
	if err := m.namespace.RemoveAccount(c.ctx, app.Name()); err != nil {
		slog.Error("cannot remove a service account", "model", m.Name(), "application", app.Name(), "error", err)
	}
}

// startPod gives a new pod its credentials and a Pebble for each container.
func (c *controller) startPod(ctx context.Context, pod jujutest.Pod) (env map[string]string, stop func(), err error) {
	m, err := c.lookUp(pod.Model)
	if err != nil {
		return nil, nil, err
	}
	d := m.deployment(applicationOf(pod.Unit))
	env = map[string]string{"PATH": d.searchPath}
	if d.kubeconfig != nil {
		env["KUBECONFIG"] = filepath.Join(pod.Root, "kubeconfig")
		if err := os.WriteFile(env["KUBECONFIG"], d.kubeconfig, 0o600); err != nil {
			return nil, nil, err
		}
	}
	running := &runningPod{root: pod.Root, env: maps.Clone(env)}
	if d.pebble != "" {
		running.containers = pod.Containers
	}
	var stops []func()
	stop = func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
	}
	for _, container := range running.containers {
		daemon, err := pebble.Start(ctx, d.pebble, pod.Root, container, d.searchPath)
		if err != nil {
			stop()
			return nil, nil, err
		}
		stops = append(stops, daemon.Stop)
	}
	stops = append(stops, m.addPod(pod.Unit, running))
	return env, stop, nil
}

// lookPath is exec.LookPath on the caller's PATH. It returns "" for no match.
func (s *session) lookPath(name string) string {
	for _, dir := range filepath.SplitList(s.Getenv("PATH")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}
