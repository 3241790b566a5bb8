package layering_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/gateway-tls/gateway-tls/"

// goList runs go list at the top of the checkout.
func goList(t *testing.T, args ...string) string {
	t.Helper()
	// go test caches a result until a folder that the test itself has read changes.
	for _, top := range []string{"lib", "charm", "hooks", "cmd", "internal", "examples"} {
		require.NoError(t, filepath.WalkDir("../../../"+top, func(_ string, _ os.DirEntry, err error) error { return err }))
	}
	list := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	list.Dir, list.Stderr = "../../..", os.Stderr
	output, err := list.Output()
	require.NoError(t, err)
	return string(output)
}

// dependencies maps each package that matches the patterns to all that it links.
// This module's packages are named by their folders.
func dependencies(t *testing.T, patterns ...string) map[string][]string {
	t.Helper()
	output := goList(t, append([]string{"-f", `{{.ImportPath}} {{join .Deps " "}}`}, patterns...)...)
	all := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(output, module, "./")) {
		names := strings.Fields(line)
		all[names[0]] = names[1:]
	}
	return all
}

// under returns the names that begin with one of the prefixes.
func under(names []string, prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// linking returns the packages that link one under the prefixes.
func linking(packages map[string][]string, prefixes ...string) []string {
	var names []string
	for name, linked := range packages {
		if len(under(linked, prefixes...)) > 0 {
			names = append(names, name)
		}
	}
	return names
}

func TestOfTheLibraryOnlyKubeLinksKubernetes(t *testing.T) {
	t.Parallel()
	library := dependencies(t, "./lib/...")
	require.Subset(t, slices.Collect(maps.Keys(library)), []string{"./lib/juju", "./lib/tlscerts", "./lib/jujutest"})
	assert.ElementsMatch(t, []string{"./lib/kube", "./lib/kubetest"}, linking(library, "k8s.io/", "sigs.k8s.io/", "istio.io/"))
}

func TestTheCoreLinksOneOtherModule(t *testing.T) {
	t.Parallel()
	foreign := slices.DeleteFunc(dependencies(t, "./lib/juju")["./lib/juju"], func(name string) bool {
		host, _, _ := strings.Cut(name, "/")
		return !strings.Contains(host, ".")
	})
	assert.Equal(t, []string{"github.com/juju/errors"}, foreign)
}

func TestImportsRunOneWayFromTheCharmsToTheLibrary(t *testing.T) {
	t.Parallel()
	assert.Empty(t, linking(dependencies(t, "./lib/..."), "./charm/", "./hooks/", "./cmd/", "./examples/"))

	charms := dependencies(t, "./charm/gateway", "./charm/issuer", "./charm/istioca")
	assert.Len(t, linking(charms, "./lib/juju"), 3)
	for name := range charms {
		assert.Subset(t, []string{name}, linking(charms, name), "nor does one charm import another")
	}
}

func TestNoCharmLinksTestCode(t *testing.T) {
	t.Parallel()
	mains := dependencies(t, "./hooks/...")
	require.Len(t, mains, 3)
	assert.Empty(t, linking(mains, "./lib/jujutest", "./lib/kubetest", "./internal/testing/", "github.com/stretchr/testify"))
}
