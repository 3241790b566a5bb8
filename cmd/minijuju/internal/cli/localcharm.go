package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/charmcheck"
	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// localCharm is a charm directory or archive that Juju would accept.
type localCharm struct {
	*charmfile.Charm
	runnable *jujutest.Charm
	// base is empty for a directory without a manifest.
	base   charmfile.Base
	origin origin
}

// openCharm takes a path, or a Charmhub name that has a local stand-in.
func (s *session) openCharm(name string) (*localCharm, error) {
	if strings.HasPrefix(name, ".") || filepath.IsAbs(name) {
		return s.openLocalCharm(name)
	}
	from, err := s.standIn(name)
	if err != nil {
		return nil, err
	}
	if from.name != "" {
		charm, err := s.openLocalCharm(from.path)
		if err != nil {
			return nil, fmt.Errorf("%s in %s: %w", from.name, charmsVariable, err)
		}
		charm.origin = from
		return charm, nil
	}
	if _, err := os.Stat(s.Abs(name)); err == nil {
		return nil, fmt.Errorf("the charm or bundle %q is ambiguous: for a local charm write ./%s", name, name)
	}
	return nil, fmt.Errorf("minijuju cannot fetch %q from Charmhub: give the path of a charm directory or a .charm file, starting with ./, "+
		"or set %s=%s=PATH", name, charmsVariable, name)
}

func (s *session) openLocalCharm(name string) (*localCharm, error) {
	path := s.Abs(name)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no charm was found at %q", name)
	case err != nil:
		return nil, err
	case !info.IsDir() && slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(name)):
		return nil, fmt.Errorf("minijuju cannot deploy a bundle such as %q: deploy each of its charms", name)
	}
	findings, err := charmcheck.Check(path)
	for _, fault := range findings.Faults() {
		err = errors.Join(err, errors.New(fault.String()))
	}
	if err != nil {
		return nil, fmt.Errorf("invalid charm at %q:\n%w", name, err)
	}
	charm := new(localCharm)
	if charm.Charm, err = charmfile.Open(path); err != nil {
		return nil, err
	}
	if charm.base, err = chooseBase(charm.Bases); err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", name, err)
	}
	if _, err := os.Stat(filepath.Join(path, charmfile.DispatchFile)); err != nil && info.IsDir() {
		s.infof("WARNING %s has no dispatch file, so only files named after hooks will run. If it is source code, pack it first.", name)
	}
	charm.runnable, err = jujutest.OpenCharm(path)
	return charm, err
}

// chooseBase returns the first base that has this machine's architecture.
func chooseBase(bases []charmfile.Base) (charmfile.Base, error) {
	ours := func(name string) bool { return name == "all" || charmfile.Architecture(name) == architecture() }
	var others []string
	for _, base := range bases {
		if len(base.Architectures) == 0 || slices.ContainsFunc(base.Architectures, ours) {
			return base, nil
		}
		others = append(others, base.Architectures...)
	}
	if len(others) > 0 {
		return charmfile.Base{}, fmt.Errorf("it is built for %s, and this machine is %s", strings.Join(others, ", "), architecture())
	}
	return charmfile.Base{}, nil
}

// architecture is Juju's name for this machine's.
func architecture() string { return cmp.Or(charmfile.Architecture(runtime.GOARCH), runtime.GOARCH) }

// resources checks --resource options. It returns the files and the images
// among them. An image is not pulled.
func (s *session) resources(charm *localCharm, options []string) (files, images map[string]string, err error) {
	given, err := parsePairs(options)
	if err != nil {
		return nil, nil, err
	}
	files, images = map[string]string{}, map[string]string{}
	for name, value := range given {
		resource, ok := charm.Meta.Resources[name]
		if !ok {
			return nil, nil, fmt.Errorf("unrecognized resource %q", name)
		}
		if resource.Type == "oci-image" {
			images[name] = value
			continue
		}
		files[name] = s.Abs(value)
		if _, err := os.Stat(files[name]); err != nil {
			return nil, nil, fmt.Errorf("file for resource %q: %w", name, err)
		}
	}
	return files, images, nil
}

// checkImages fails, as Juju does, for an image that is not named. Charmhub
// would have those of its own charms.
func (c *localCharm) checkImages(images map[string]string) error {
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(c.Meta.Resources)) {
		if c.Meta.Resources[name].Type == "oci-image" && images[name] == "" {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 && c.origin.name == "" {
		return fmt.Errorf("local charm missing OCI images for: %s (use --resource NAME=IMAGE)", strings.Join(missing, ", "))
	}
	return nil
}

// newDeployment gathers what the charm's pods take from the caller's environment.
func (s *session) newDeployment(charm *localCharm) deployment {
	d := deployment{
		meta: charm.Meta, base: charm.base, origin: charm.origin, revision: charm.Revision,
		searchPath: s.Getenv("PATH"), pebble: s.lookPath("pebble"),
	}
	if d.pebble == "" && len(charm.Meta.Containers) > 0 {
		s.infof("WARNING pebble is not on PATH, so the containers of %q will not answer. To get it: go install github.com/canonical/pebble/cmd/pebble@latest", charm.Meta.Name)
	}
	return d
}
