//go:build istio

package istio

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/charm/issuer"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

// jujuModel is a model whose charms run in process, on a simulated clock, with no
// update-status but those of [jujuModel.checkStatus]. Its methods fail the test
// on any error.
type jujuModel struct {
	*jujutest.Model
	t          *testing.T
	controller *jujutest.Controller
	kubeconfig string
}

func newModelName() string { return "test-" + strings.ToLower(rand.Text()[:8]) }

func newJujuModel(t *testing.T, name, kubeconfig string, options jujutest.Options) jujuModel {
	t.Helper()
	controller, err := jujutest.NewController(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, controller.Close()) })
	m, err := controller.AddModel(name, jujutest.ModelConfig{NoRetry: true, UpdateStatusInterval: 1000 * duration.Day})
	require.NoError(t, err)
	return jujuModel{Model: m, t: t, controller: controller, kubeconfig: kubeconfig}
}

// deploy deploys a charm from its files and its code, trusted.
func (m jujuModel) deploy(name string, files fs.FS, code juju.Charm, config jujutest.Config) *jujutest.Application {
	m.t.Helper()
	charm, err := jujutest.NewCharm(files, code)
	require.NoError(m.t, err)
	app, err := m.Deploy(charm, jujutest.DeployOptions{Name: name, Trust: true, Config: config, Env: map[string]string{"KUBECONFIG": m.kubeconfig}})
	require.NoError(m.t, err)
	return app
}

func (m jujuModel) deployTLSIssuer(name string, config jujutest.Config) *jujutest.Application {
	m.t.Helper()
	return m.deploy(name, os.DirFS("../../charm/issuer"), issuer.New(kube.FromEnvironment), config)
}

func (m jujuModel) integrate(a, b string) *jujutest.Relation {
	m.t.Helper()
	relation, err := m.Integrate(a, b)
	require.NoError(m.t, err)
	return relation
}

func (m jujuModel) removeRelation(a, b string) {
	m.t.Helper()
	relation, err := m.Relation(a, b)
	require.NoError(m.t, err)
	require.NoError(m.t, relation.Remove())
}

// settle runs hooks until none is left.
func (m jujuModel) settle() {
	m.t.Helper()
	_, err := m.controller.Settle(m.t.Context())
	require.NoError(m.t, err)
}

// action runs an action on an application's leader and returns its results.
func (m jujuModel) action(app *jujutest.Application, name string) map[string]any {
	m.t.Helper()
	m.settle()
	record, err := app.Leader().Fire(m.t.Context(), jujutest.Action(name, nil))
	require.NoError(m.t, err, record.Failure)
	return record.Results
}

// rootOf returns the root that a tls-issuer says it signs under.
func (m jujuModel) rootOf(app *jujutest.Application) string {
	m.t.Helper()
	return fmt.Sprint(m.action(app, "get-ca-certificate")["ca-certificate"])
}

// checkStatus lets every application look at the cluster again, and compares
// the status of one leader with a level and a regular expression.
func (m jujuModel) checkStatus(ctx context.Context, app *jujutest.Application, level, message string) error {
	m.t.Helper()
	m.settle()
	for _, each := range m.Applications() {
		_, err := each.Leader().Fire(ctx, jujutest.Hook("update-status"))
		require.NoError(m.t, err)
	}
	m.settle()
	if got := app.Leader().Info().Status; got.Name != level || !regexp.MustCompile(message).MatchString(got.Message) {
		return fmt.Errorf("%s is %q, want %s with a message matching `%s`", app.Name(), got, level, message)
	}
	return nil
}
