package scripts

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assets makes a folder of Kubernetes programs that each print origin.
func (m *machine) assets(origin string) string {
	dir := m.t.TempDir()
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
		m.install(dir, name, "printf "+origin)
	}
	return dir
}

// withConda adds a conda, whose fourth argument is the prefix to fill.
func (m *machine) withConda() {
	m.install(m.path, "conda", `mkdir -p "$4" && cp -r `+m.assets("conda")+` "$4/bin"`)
}

// withEnvtest adds a setup-envtest, whose fourth argument is the folder to make.
func (m *machine) withEnvtest() {
	m.install(m.path, "setup-envtest", `mkdir -p "$4" && echo `+m.assets("envtest"))
}

func TestKubernetesComesFromTheFirstSourceThatHasIt(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*machine)
		want    string
	}{
		"KUBEBUILDER_ASSETS before conda": {want: "assets", prepare: func(m *machine) {
			m.env = []string{"KUBEBUILDER_ASSETS=" + m.assets("assets")}
			m.withConda()
		}},
		"conda before setup-envtest": {want: "conda", prepare: func(m *machine) {
			m.withConda()
			m.withEnvtest()
		}},
		"setup-envtest without conda": {want: "envtest", prepare: (*machine).withEnvtest},
		"setup-envtest when conda fails": {want: "envtest", prepare: func(m *machine) {
			m.install(m.path, "conda", "exit 1")
			m.withEnvtest()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			c.prepare(m)
			out, err := m.run("tools", "kubernetes")
			require.NoError(t, err, out)
			origin, err := exec.Command(filepath.Join(m.root, ".build", "bin", "kube-apiserver")).Output()
			require.NoError(t, err)
			assert.Equal(t, c.want, string(origin))
		})
	}
}

func TestWithNoSourceOfKubernetesTheMessageNamesThemAll(t *testing.T) {
	m := newMachine(t)
	m.install(m.path, "setup-envtest", "exit 1")
	out, err := m.run("tools", "kubernetes")
	assert.Error(t, err)
	assert.Regexp(t, "setup-envtest failed.*micromamba or conda.*KUBEBUILDER_ASSETS", out)
}

func TestAWrongKubebuilderAssetsIsNamed(t *testing.T) {
	m := newMachine(t)
	m.env = []string{"KUBEBUILDER_ASSETS=" + t.TempDir()}
	m.withConda()
	out, err := m.run("tools", "kubernetes")
	assert.Error(t, err)
	assert.Regexp(t, "KUBEBUILDER_ASSETS .* has no etcd", out)
}

func TestAMissingTraefikStopsOnlyCI(t *testing.T) {
	m := newMachine(t)
	out, err := m.run("tools", "traefik")
	assert.NoError(t, err)
	assert.Contains(t, out, "No traefik")

	m.env = []string{"CI=true"}
	out, err = m.run("tools", "traefik")
	assert.Error(t, err)
	assert.Contains(t, out, "CI needs it")
}
