package stories

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

var onMicroK8s = flag.Bool("microk8s", false, "use the real juju and kubectl on PATH, as make integration does")

func TestStories(t *testing.T) {
	t.Parallel()
	if !*onMicroK8s {
		newLocal(t, cluster.Istio, cluster.GatewayAPI).tell(t, charm(t, "tls-issuer"), "testdata/*.txtar")
		return
	}
	p := newMicroK8s(t)
	t.Run("tls-issuer", func(t *testing.T) { p.tell(t, charm(t, "tls-issuer"), "testdata/*.txtar") })
	t.Run("self-signed-certificates", func(t *testing.T) { p.tell(t, "self-signed-certificates", "testdata/main-job-*.txtar") })
}

func TestStoriesOnAClusterWithoutCRDs(t *testing.T) {
	t.Parallel()
	if *onMicroK8s {
		t.Skip("these stories need a cluster without Istio")
	}
	definitions, err := cluster.Istio.Definitions(t.Context())
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "istio.json"))
	require.NoError(t, err)
	for _, d := range definitions {
		require.NoError(t, json.NewEncoder(file).Encode(d))
	}
	require.NoError(t, file.Close())

	p := newLocal(t)
	p.vars = []string{"ISTIO_CRDS=" + file.Name()}
	p.tell(t, charm(t, "tls-issuer"), "testdata/bare-cluster/*.txtar")
}

// tell runs the stories in the files that match pattern.
func (p *platform) tell(t *testing.T, provider, pattern string) {
	files, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, files)
	vars := append([]string{
		"GATEWAY_TLS=" + charm(t, "gateway-tls"),
		"TLS_ISSUER=" + charm(t, "tls-issuer"),
		"ISTIO_CA=" + charm(t, "istio-ca"),
		"HELLO=" + charm(t, "hello"),
		"PROVIDER=" + provider,
	}, p.vars...)

	testscript.Run(t, testscript.Params{
		Files:       files,
		WorkdirRoot: p.workdir,
		Cmds:        commands(),
		Condition: func(name string) (bool, error) {
			if name != "minijuju" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return !*onMicroK8s, nil
		},
		Setup: p.setup(vars),
	})
}

// setup begins each story, and gives it the variables.
func (p *platform) setup(vars []string) func(*testscript.Env) error {
	return func(env *testscript.Env) error {
		s, err := p.begin(env)
		if err != nil {
			return err
		}
		env.Values[storyKey{}] = s
		env.Vars = append(append(env.Vars, vars...), "MODEL="+s.model.Name)
		return nil
	}
}

// begin gives a story its model, and sees to the model's removal.
func (p *platform) begin(env *testscript.Env) (*story, error) {
	t := env.T().(testing.TB)
	name := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-") + "-" + strings.ToLower(rand.Text()[:4])
	model, err := p.juju(t).AddModel(p.ctx, name)
	if err != nil {
		return nil, err
	}
	s := &story{platform: p, t: t, model: model, trusted: map[string]string{}}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
		defer cancel()
		if t.Failed() {
			t.Log(model.Report(ctx))
		}
		require.NoError(t, model.Destroy(ctx))
		require.NoError(t, p.sweep(ctx, s))
	})
	return s, s.addGatewayPods(p.ctx)
}

func charm(t *testing.T, name string) string {
	path, err := rig.Charm(name)
	require.NoError(t, err)
	return path
}
