package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	_ "istio.io/api/label"                 // keeps Istio's CRDs in go.mod
	_ "sigs.k8s.io/gateway-api/pkg/consts" // keeps Gateway API's CRDs in go.mod

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// CRDs names a project whose CustomResourceDefinitions come from its Go module.
type CRDs string

// The projects whose CRDs a cluster can have.
const (
	Istio       CRDs = "istio.io/api"
	GatewayAPI  CRDs = "sigs.k8s.io/gateway-api"
	CertManager CRDs = "github.com/cert-manager/cert-manager"
)

// location gives the module that pins the project's version, and the project's
// CRD files.
func (p CRDs) location() (pinnedIn, files string) {
	switch p {
	case Istio:
		return "tests", "kubernetes/*.yaml"
	case GatewayAPI:
		return "tests", "config/crd/standard/*.yaml"
	default:
		return "tests/certmanager", "deploy/crds/*.yaml"
	}
}

// Definition is one CustomResourceDefinition.
type Definition struct {
	APIVersion string `json:"apiVersion" yaml:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Group    string         `json:"group"`
		Scope    string         `json:"scope"`
		Names    map[string]any `json:"names"`
		Versions []Version      `json:"versions"`
	} `json:"spec"`
}

// Version is one version of a [Definition].
type Version struct {
	Name    string `json:"name"`
	Served  bool   `json:"served"`
	Storage bool   `json:"storage"`
	// These are passed through whole.
	Schema           map[string]any   `json:"schema"`
	Subresources     map[string]any   `json:"subresources,omitempty"`
	Columns          []map[string]any `json:"additionalPrinterColumns,omitempty" yaml:"additionalPrinterColumns"`
	SelectableFields []map[string]any `json:"selectableFields,omitempty" yaml:"selectableFields"`
}

// Definitions reads the project's CRDs, downloading its module if need be.
func (p CRDs) Definitions(ctx context.Context) ([]Definition, error) {
	root, err := rig.Root()
	if err != nil {
		return nil, err
	}
	pinnedIn, pattern := p.location()
	out, err := rig.Output(exec.CommandContext(ctx, "go", "-C", filepath.Join(root, pinnedIn), "mod", "download", "-json", string(p)))
	if err != nil {
		return nil, fmt.Errorf("%w %s", err, out)
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(out), &module); err != nil {
		return nil, err
	}
	files, err := filepath.Glob(filepath.Join(module.Dir, pattern))
	if err != nil {
		return nil, err
	}
	var definitions []Definition
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			var d Definition
			if err := yaml.Unmarshal([]byte(document), &d); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			if d.Kind == "CustomResourceDefinition" {
				definitions = append(definitions, d)
			}
		}
	}
	if len(definitions) == 0 {
		return nil, fmt.Errorf("%s has no CRDs in %s", p, pattern)
	}
	return definitions, nil
}

// Install adds CRDs and waits until the API server serves them.
func (c *Cluster) Install(ctx context.Context, projects ...CRDs) error {
	for _, project := range projects {
		definitions, err := project.Definitions(ctx)
		if err != nil {
			return err
		}
		if err := c.Define(ctx, definitions...); err != nil {
			return err
		}
	}
	return nil
}

// Define creates the given CRDs and waits until they can be used.
func (c *Cluster) Define(ctx context.Context, definitions ...Definition) error {
	for _, d := range definitions {
		if err := c.Create(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", d); err != nil {
			return err
		}
	}
	return c.AwaitServed(ctx, definitions...)
}

// AwaitServed waits until the API server serves each CRD in the versions that it
// names as served, and in no other.
//
// The condition Established comes too early. kubectl finds no such kind until
// discovery lists it, and the first list of a kind can be refused with 429 while
// the server fills its cache.
func (c *Cluster) AwaitServed(ctx context.Context, definitions ...Definition) error {
	for _, d := range definitions {
		resource, group, _ := strings.Cut(d.Metadata.Name, ".")
		for _, version := range d.Spec.Versions {
			path := "/apis/" + group + "/" + version.Name
			err := rig.Eventually(ctx, func(ctx context.Context) error { return c.checkServed(ctx, path, resource, version.Served) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cluster) checkServed(ctx context.Context, versionPath, resource string, want bool) error {
	// With these parameters the list comes from the cache, and never from etcd.
	err := c.Get(ctx, versionPath+"/"+resource+"?resourceVersion=0&labelSelector=any", nil)
	switch {
	case !want && errors.Is(err, ErrNotFound):
		return nil
	case err != nil:
		return err
	case !want:
		return fmt.Errorf("%s still serves %s", versionPath, resource)
	}
	type entry struct{ Name string }
	var discovery struct{ Resources []entry }
	if err := c.Get(ctx, versionPath, &discovery); err != nil {
		return err
	}
	if !slices.Contains(discovery.Resources, entry{resource}) {
		return fmt.Errorf("discovery does not list %s in %s", resource, versionPath)
	}
	return nil
}
