//go:build release

package releases

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

const module = "github.com/gateway-tls/gateway-tls"

// apiBreaks returns what apidiff finds incompatible between the packages that
// others can import from two trees of a module.
func apiBreaks(t *testing.T, module, before, after string) string {
	t.Helper()
	apidiff, err := rig.Program("apidiff")
	require.NoError(t, err, "make test-release installs it")
	exported := filepath.Join(t.TempDir(), "api")
	runIn(t, before, apidiff, "-m", "-w", exported, module)
	breaks := runIn(t, after, apidiff, "-m", "-incompatible", exported, module)
	// apidiff also reports the loss of a package of tests alone, which nobody could import.
	for name := range strings.FieldsSeq(runIn(t, before, "go", "list", "-f", "{{if not .GoFiles}}{{.ImportPath}}{{end}}", "./...")) {
		breaks = strings.ReplaceAll(breaks, "- package "+name+": removed\n", "")
	}
	return breaks
}

func TestTheGoAPIOfTheReleaseIsKept(t *testing.T) {
	t.Parallel()
	assert.Empty(t, apiBreaks(t, module, released, current))
}

func TestABreakInAGoAPIIsFound(t *testing.T) {
	t.Parallel()
	tree := func(declarations string, others ...string) string {
		dir := t.TempDir()
		files := fstest.MapFS{
			"go.mod":         {Data: []byte("module example.test/shop\ngo 1.26\n")},
			"lib/cart/it.go": {Data: []byte("package cart\n" + declarations)},
		}
		for _, name := range others {
			files[name] = &fstest.MapFile{Data: []byte("package other\n")}
		}
		require.NoError(t, os.CopyFS(dir, files))
		return dir
	}
	before := tree("func Add(int) {}", "lib/till/it.go", "checks/it_test.go")
	breaks := apiBreaks(t, "example.test/shop", before, tree("func Add(string) {}; func Remove() {}"))
	assert.Contains(t, breaks, "Add: changed")
	assert.Contains(t, breaks, "lib/till: removed")
	assert.NotContains(t, breaks, "Remove")
	assert.NotContains(t, breaks, "checks")
}

func TestTheOptionsActionsAndEndpointsOfTheReleaseAreKept(t *testing.T) {
	t.Parallel()
	for name, dir := range releasedCharms {
		before, err := charmfile.Open(filepath.Join(released, dir))
		require.NoError(t, err)
		after, err := charmfile.Open(filepath.Join(current, dir))
		require.NoError(t, err)
		assert.Equal(t, name, after.Meta.Name)
		assert.Empty(t, charmBreaks(t, before, after), name)
	}
}

// charmBreaks lists what an operator's commands for one revision of a charm
// would find missing or changed in another.
func charmBreaks(t *testing.T, before, after *charmfile.Charm) (breaks []string) {
	for name, old := range before.Options {
		if now := after.Options[name]; now.Type != old.Type || now.Default != old.Default {
			breaks = append(breaks, fmt.Sprintf("option %s was %s with the default %#v", name, old.Type, old.Default))
		}
	}
	for name, old := range before.Actions {
		if now, ok := after.Actions[name]; !ok || !parametersOf(t, now).accept(parametersOf(t, old)) {
			breaks = append(breaks, fmt.Sprintf("action %s took %+v", name, parametersOf(t, old)))
		}
	}
	for _, old := range before.Meta.Endpoints() {
		now, _ := after.Meta.Endpoint(old.Name)
		asMany := now.Limit == 0 || old.Limit != 0 && now.Limit >= old.Limit
		if now.Role != old.Role || now.Interface != old.Interface || now.Scope != old.Scope || !asMany {
			breaks = append(breaks, fmt.Sprintf("endpoint %s was %+v", old.Name, old))
		}
	}
	return breaks
}

// parameters is an action's schema.
type parameters struct {
	// Properties holds the JSON Schema of each parameter, less its description.
	Properties           map[string]map[string]any
	Required             []string
	AdditionalProperties *bool
}

func parametersOf(t *testing.T, action charmfile.Action) (p parameters) {
	schema, err := json.Marshal(action.Schema)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(schema, &p))
	for _, property := range p.Properties {
		delete(property, "description")
	}
	return p
}

func (p parameters) takeAny() bool { return p.AdditionalProperties == nil || *p.AdditionalProperties }

// accept reports whether every call that was valid under old still is.
func (p parameters) accept(old parameters) bool {
	for name, schema := range old.Properties {
		if !reflect.DeepEqual(schema, p.Properties[name]) {
			return false
		}
	}
	demandMore := slices.ContainsFunc(p.Required, func(name string) bool { return !slices.Contains(old.Required, name) })
	return !demandMore && (p.takeAny() || !old.takeAny())
}

func TestABreakInACharmIsFound(t *testing.T) {
	t.Parallel()
	const before = `
name: shop
config: {options: {port: {type: int, default: 80}}}
actions: {sell: {params: {item: {type: string, description: What.}}}}
requires: {db: {interface: postgresql, limit: 2}}
`
	read := func(text string) *charmfile.Charm {
		charm, err := charmfile.Read(fstest.MapFS{charmfile.CharmcraftFile: {Data: []byte(text)}})
		require.NoError(t, err)
		return charm
	}
	for _, change := range []struct{ from, to, broken string }{
		{"port:", "listen:", "option port"},
		{"default: 80", "default: 81", "option port"},
		{"sell:", "buy:", "action sell"},
		{"type: string", "type: integer", "action sell"},
		{"params:", "required: [item], params:", "action sell"},
		{"params:", "additionalProperties: false, params:", "action sell"},
		{"requires:", "provides:", "endpoint db"},
		{"postgresql", "mysql", "endpoint db"},
		{"limit: 2", "limit: 1", "endpoint db"},
		{", limit: 2", "", ""},
		{"What.", "Which.", ""},
		{"item:", "count: {type: integer}, item:", ""},
	} {
		breaks := strings.Join(charmBreaks(t, read(before), read(strings.Replace(before, change.from, change.to, 1))), "\n")
		assert.Equal(t, change.broken, regexp.MustCompile(`^\w+ \w+`).FindString(breaks), "with %q for %q", change.to, change.from)
	}
}

func TestTheMakeTargetsOfTheReleaseAreKept(t *testing.T) {
	t.Parallel()
	targets := func(tree string) []string {
		return regexp.MustCompile(`(?m)^make \S+`).FindAllString(runIn(t, tree, "make", "help"), -1)
	}
	require.Contains(t, targets(released), "make pack")
	assert.Subset(t, targets(current), targets(released))
}
