package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/cluster"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// model is one of the engine's models, with what the engine does not know of it.
type model struct {
	*jujutest.Model
	created time.Time
	// namespace is nil for a model without Kubernetes.
	namespace *cluster.Namespace

	// accounts orders changes to the ServiceAccounts of its applications.
	accounts sync.Mutex
	// scaling orders relative changes of scale, so that none is lost.
	scaling sync.Mutex

	// mu guards the rest. It is never held while the engine changes anything.
	mu           sync.Mutex
	settings     modelSettings
	deployments  map[string]deployment
	constraints  constraints
	pods         map[string]*runningPod // by unit
	descriptions map[string]string      // of user secrets, by id
	autoPrune    map[string]bool        // of user secrets, by id
}

func modelCommands() []command {
	return []command{
		{name: "add-model", args: "NAME", purpose: "Add a model, in the cluster of KUBECONFIG if that is set.", define: addModel, modelless: true},
		{name: "destroy-model", args: "NAME", purpose: "Remove a model and all that is in it.", define: destroyModel, modelless: true},
		{name: "models", aliases: []string{"list-models"}, purpose: "List the models.", define: listModels, modelless: true},
		{name: "show-model", args: "[NAME]", purpose: "Describe a model.", define: showModel, modelless: true},
		{name: "switch", args: "[NAME]", purpose: "Select the current model, or print it.", define: plain(switchModel), modelless: true},
		{name: "model-config", args: "[KEY | KEY=VALUE...]", purpose: "Get or set a model's configuration.", define: modelConfig},
		{name: "model-constraints", purpose: "Print a model's constraints.", define: modelConstraints},
		{name: "set-model-constraints", args: "KEY=VALUE...", purpose: "Replace a model's constraints, which limit nothing here.", define: plain(inModel(setModelConstraints))},
	}
}

func addModel(f *pflag.FlagSet) runFunc {
	config := f.StringArray("config", nil, "A `KEY=VALUE` of model configuration, or a YAML file of them")
	noSwitch := f.Bool("no-switch", false, "Do not select the new model")
	return func(s *session, args []string) error {
		if len(args) > 1 {
			return usagef("unrecognized args: %q: minijuju has no clouds; KUBECONFIG chooses the cluster", args[1:])
		}
		if err := expectArgs(args, "model name"); err != nil {
			return err
		}
		changes, err := s.modelSettingsFrom(*config)
		if err != nil {
			return err
		}
		c, name := s.controller, args[0]
		m := &model{
			created: time.Now(), deployments: map[string]deployment{}, constraints: constraints{}, pods: map[string]*runningPod{},
			descriptions: map[string]string{}, autoPrune: map[string]bool{},
		}
		if m.Model, err = c.engine.AddModel(name, jujutest.ModelConfig{}); err != nil {
			return err
		}
		where := "without Kubernetes, as KUBECONFIG is not set"
		err = m.configure(changes, nil)
		if paths := s.kubeconfigs(); err == nil && len(paths) > 0 {
			where = fmt.Sprintf("in namespace %q", name)
			m.namespace, err = cluster.Create(s.ctx, paths, name)
		}
		if err != nil {
			m.Destroy()
			return err
		}
		c.mu.Lock()
		c.models[name] = m
		c.mu.Unlock()
		if !*noSwitch {
			c.switchTo(name)
		}
		s.infof("Added '%s' model on %s, %s", name, controllerName, where)
		return nil
	}
}

func (s *session) kubeconfigs() []string {
	var paths []string
	for _, path := range filepath.SplitList(s.Getenv("KUBECONFIG")) {
		if path != "" {
			paths = append(paths, s.Abs(path))
		}
	}
	return paths
}

func destroyModel(f *pflag.FlagSet) runFunc {
	noPrompt := f.Bool("no-prompt", false, "Do not ask for confirmation")
	force := f.Bool("force", false, "Destroy the model even if hooks fail")
	noWait := f.Bool("no-wait", false, "With --force, run no more hooks")
	timeout := f.DurationP("timeout", "t", time.Minute, "With --force, how long to let hooks run")
	f.Bool("destroy-storage", false, "Destroy the model's storage, as minijuju always does")
	return func(s *session, args []string) error {
		if err := expectArgs(args, "model"); err != nil {
			return err
		}
		if f.Changed("timeout") && !*force {
			return usagef("--timeout can only be used with --force (dangerous)")
		}
		m, err := s.model(args[0])
		if err != nil {
			return err
		}
		if !*noPrompt {
			question := fmt.Sprintf("WARNING This command will destroy the %q model.\n\nTo continue, enter the name of the model: ", m.Name())
			if err := s.confirm(question, m.Name()); err != nil {
				return fmt.Errorf("model destruction: %w", err)
			}
		}
		s.infof("Destroying model")
		ctx := s.ctx
		if *force {
			if *noWait {
				*timeout = 0
			}
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		if err := m.empty(ctx); err != nil && !*force {
			return fmt.Errorf("cannot destroy model %q (resolve the unit, or use --force): %w", m.Name(), err)
		}
		if err := s.controller.destroy(s.ctx, m); err != nil {
			return err
		}
		s.infof("Model destroyed.")
		return nil
	}
}

// empty removes every application, and waits until they are gone or a unit is in error.
func (m *model) empty(ctx context.Context) error {
	for _, app := range m.Applications() {
		app.Remove()
	}
	return poll(ctx, func() (bool, error) { return len(m.Applications()) == 0, m.failures() })
}

// failures returns the errors of the units that are held up by a failed hook.
func (m *model) failures() error {
	var err error
	for _, app := range m.Applications() {
		for _, u := range app.Info().Units {
			if u.Agent.Name == "error" {
				err = errors.Join(err, u.Failure)
			}
		}
	}
	return err
}

func (c *controller) destroy(ctx context.Context, m *model) error {
	m.accounts.Lock()
	defer m.accounts.Unlock()
	c.mu.Lock()
	maps.DeleteFunc(c.models, func(_ string, other *model) bool { return other == m })
	if c.current == m.Name() {
		c.current = ""
	}
	c.mu.Unlock()
	m.Destroy()
	c.history.forget(m.Name())
	if m.namespace == nil {
		return nil
	}
	return m.namespace.Delete(ctx)
}

func switchModel(s *session, args []string) error {
	if len(args) == 0 {
		m, err := s.model("")
		if err == nil {
			fmt.Fprintln(s.Stdout, qualified(m.Name()))
		}
		return err
	}
	if err := expectArgs(args, "model"); err != nil {
		return err
	}
	if name := s.Getenv("JUJU_MODEL"); name != "" {
		return fmt.Errorf("cannot switch when JUJU_MODEL is overriding the model (set to %q)", name)
	}
	m, err := s.model(args[0])
	if err != nil {
		return err
	}
	from := controllerName + " (controller)"
	if name := s.controller.currentModel(); name != "" {
		from = qualified(name)
	}
	s.controller.switchTo(m.Name())
	s.infof("%s -> %s", from, qualified(m.Name()))
	return nil
}

func listModels(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "tabular", "json", "yaml")
	return func(s *session, args []string) error {
		if err := expectArgs(args); err != nil {
			return err
		}
		c := s.controller
		list := struct {
			Models  []modelSummary `json:"models" yaml:"models"`
			Current string         `json:"current-model,omitempty" yaml:"current-model,omitempty"`
		}{Models: []modelSummary{}, Current: c.currentModel()}
		rows := table{{"Model", "Cloud/Region", "Type", "Status", "Units"}}
		for _, m := range c.allModels() {
			name := m.Name()
			list.Models = append(list.Models, c.summarize(m))
			units := 0
			for _, app := range m.Applications() {
				units += len(app.Units())
			}
			if name == list.Current {
				name += "*"
			}
			rows.add(name, m.cloud(), "kubernetes", "available", strconv.Itoa(units))
		}
		return out.write(s.Stdout, list, func(w io.Writer) error {
			fmt.Fprintf(w, "Controller: %s\n\n", controllerName)
			return writeTables(w, rows)
		})
	}
}

func (m *model) cloud() string {
	if m.namespace == nil {
		return "none"
	}
	return "kubeconfig"
}
