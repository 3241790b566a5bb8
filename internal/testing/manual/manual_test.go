package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

const root = "../../.."

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, filepath.Join(path...)))
	require.NoError(t, err)
	return string(data)
}

// table returns the second cell of each row under a heading, by the first.
func table(page, heading string) map[string]string {
	_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|([^|]*)\\|").FindAllStringSubmatch(section, -1) {
		rows[row[1]] = strings.Trim(row[2], "` ")
	}
	return rows
}

func TestOptionsAndActionsAreThoseOfTheYAMLFiles(t *testing.T) {
	t.Parallel()
	for page, dir := range map[string]string{"gateway-tls.md": ".", "tls-issuer.md": "charm/issuer", "istio-ca.md": "charm/istioca"} {
		var config struct {
			Options map[string]struct{ Default string }
		}
		require.NoError(t, yaml.Unmarshal([]byte(read(t, dir, "config.yaml")), &config))
		defaults := map[string]string{}
		for name, option := range config.Options {
			defaults[name] = option.Default
		}
		assert.Equal(t, defaults, table(read(t, "docs/operators", page), "Options"), page)

		var actions map[string]struct{ Params map[string]yaml.Node }
		require.NoError(t, yaml.Unmarshal([]byte(read(t, dir, "actions.yaml")), &actions))
		documented := table(read(t, "docs/operators", page), "Actions")
		assert.Equal(t, slices.Sorted(maps.Keys(actions)), slices.Sorted(maps.Keys(documented)), page)
		for name, action := range actions {
			for param := range action.Params {
				assert.Contains(t, documented[name], param)
			}
		}
	}
}

func TestTheReadmesCharmIsTheCompiledExample(t *testing.T) {
	t.Parallel()
	_, source, _ := strings.Cut(read(t, "examples/requirer/main.go"), "\n")
	assert.Contains(t, read(t, "README.md"), "```go\n"+source+"```\n")
}

// statusFormats finds the format of every call such as juju.Blocked("...").
func statusFormats(t *testing.T, pattern string) (formats []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	require.NoError(t, err)
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") || strings.HasPrefix(filepath.Base(path), "provider") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok || len(call.Args) == 0 {
				continue
			}
			function, _ := call.Fun.(*ast.SelectorExpr)
			literal, _ := call.Args[0].(*ast.BasicLit)
			if function != nil && literal != nil && slices.Contains([]string{"Active", "Waiting", "Maintenance", "Blocked"}, function.Sel.Name) {
				format, err := strconv.Unquote(literal.Value)
				require.NoError(t, err)
				formats = append(formats, format)
			}
		}
	}
	require.NotEmpty(t, formats, pattern)
	return formats
}

func TestEveryStatusOfTheGatewayIsExplained(t *testing.T) {
	t.Parallel()
	page := read(t, "docs/operators/status.md")
	verbs := regexp.MustCompile(`%[.0-9[\]]*[a-z]`)
	for _, pattern := range []string{"charm/gateway/*.go", "charm/gateway/internal/*/*.go", "lib/tlscerts/*.go", "lib/kube/*.go"} {
		for _, format := range statusFormats(t, pattern) {
			for _, words := range verbs.Split(format, -1) {
				assert.True(t, strings.Contains(page, strings.Trim(words, " ;:(),")), "docs/operators/status.md lacks %q", format)
			}
		}
	}
}

func TestEveryStatusOfTheIssuerIsExplained(t *testing.T) {
	t.Parallel()
	pages := read(t, "docs/operators/tls-issuer.md") + read(t, "docs/operators/acme.md")
	verbs := regexp.MustCompile(`%[.0-9]*[a-z]`)
	for _, format := range append(statusFormats(t, "charm/issuer/*.go"), statusFormats(t, "charm/issuer/internal/*/*.go")...) {
		for _, words := range verbs.Split(format, -1) {
			assert.True(t, strings.Contains(pages, strings.Trim(words, " ;:(),")), "the issuer's pages lack %q", format)
		}
	}
}

func TestEveryStatusOfIstioCAIsExplained(t *testing.T) {
	t.Parallel()
	page := read(t, "docs/operators/istio-ca.md")
	for _, format := range statusFormats(t, "charm/istioca/*.go") {
		assert.Regexp(t, regexp.MustCompile(`%[sv]`).ReplaceAllString(regexp.QuoteMeta(format), "[A-Z]+"), page)
	}
}

func TestTheCharmsThatMakeSecretsAssumeTheReadmesReleasesOfJuju(t *testing.T) {
	t.Parallel()
	assert.Contains(t, read(t, "README.md"), "[4.0.11 to 4.0.13]")
	works := map[string]bool{"3.3.7": false, "3.4.0": true, "4.0.10": true, "4.0.11": false, "4.0.13": false, "4.0.14": true}
	for _, dir := range []string{".", "charm/issuer", "charm/istioca", "examples/requirer", "examples/https-server"} {
		charm, err := charmfile.Open(filepath.Join(root, dir))
		require.NoError(t, err)
		for version, want := range works {
			unmet := charm.Meta.Assumes.Unmet(map[string]string{"k8s-api": "", "juju": version})
			assert.Equal(t, want, len(unmet) == 0, "%s on Juju %s", dir, version)
		}
	}
}
