package scripts

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Stand-ins that answer as a ready MicroK8s would. A case puts its own answer
// before these.
const (
	readyJuju    = `*) echo '{"local":{"details":{"cloud":"microk8s"}}}';;`
	readyKubectl = `*can-i*) echo no; exit 1;; *--selector*) echo node/a;; *service*) echo 192.0.2.1;;`
)

func TestIntegrationNamesItsFirstMissingPrerequisite(t *testing.T) {
	for name, c := range map[string]struct {
		without, juju, kubectl string
		minijuju               bool
		want                   string
	}{
		"nothing is missing":    {},
		"no juju":               {without: "juju", want: "snap install juju"},
		"minijuju as juju":      {minijuju: true, want: "is minijuju"},
		"no kubectl":            {without: "kubectl", want: "snap install kubectl"},
		"no cluster":            {kubectl: "*) exit 1;;", want: "cannot reach a cluster"},
		"another cluster":       {kubectl: "*--selector*) ;;", want: "is not MicroK8s"},
		"no controller":         {juju: "*) exit 1;;", want: "no current controller"},
		"another cloud":         {juju: `*) echo '{"prod":{"details":{"cloud":"aws"}}}';;`, want: "not on the cloud microk8s"},
		"no RBAC":               {kubectl: "*can-i*) echo yes;;", want: "enable rbac"},
		"no Istio":              {kubectl: "*networking.istio.io*) exit 1;;", want: "Istio is not installed"},
		"no Gateway API":        {kubectl: "*networking.k8s.io*) exit 1;;", want: "Gateway API CRDs"},
		"no ingress gateway":    {kubectl: "*'get service'*) exit 1;;", want: "no Service istio-system/istio-ingressgateway"},
		"no load balancer pool": {kubectl: "*'get service'*) ;;", want: "enable metallb"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			for program, answers := range map[string]string{"juju": c.juju + readyJuju, "kubectl": c.kubectl + readyKubectl} {
				if program != c.without {
					m.install(m.path, program, `case "$*" in `+answers+" esac")
				}
			}
			if c.minijuju {
				require.NoError(t, os.Rename(filepath.Join(m.path, "juju"), filepath.Join(m.path, "minijuju")))
				require.NoError(t, os.Symlink("minijuju", filepath.Join(m.path, "juju")))
			}

			out, err := m.run("check-microk8s")
			if c.want == "" {
				assert.NoError(t, err, out)
				return
			}
			assert.Error(t, err)
			assert.Contains(t, out, c.want)
		})
	}
}
