// Package charmcheck finds what Juju would refuse in a charm, with file and line.
//
// The rules are those of github.com/juju/charm/v12. Juju stops at the first
// fault and seldom says where it is; this package reports them all.
package charmcheck

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// Finding is one fault in a charm.
type Finding struct {
	// File is relative to the charm's root.
	File string
	// Line counts from 1, and is 0 for a fault in the file as a whole.
	Line    int
	Message string
	// Warning marks what Juju accepts but is most likely a mistake.
	Warning bool
}

// String gives the finding in the file:line: form that editors follow.
func (f Finding) String() string {
	where := f.File
	if f.Line > 0 {
		where = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	if f.Warning {
		where += ": warning"
	}
	return where + ": " + f.Message
}

// Findings are sorted by file and line.
type Findings []Finding

// Faults returns the findings that are not mere warnings.
func (found Findings) Faults() Findings {
	return slices.DeleteFunc(slices.Clone(found), func(f Finding) bool { return f.Warning })
}

// Check examines a .charm archive, an unpacked charm or a source directory.
// A source directory is not faulted for lacking what packing adds. The error is
// for a path that cannot be read at all.
func Check(path string) (Findings, error) {
	files, err := charmfile.OpenFiles(path)
	if err != nil {
		return nil, err
	}
	defer files.Close()

	c := &checker{files: files}
	c.run()
	slices.SortStableFunc(c.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return c.findings, nil
}

// checker gathers the findings for one charm.
type checker struct {
	files    *charmfile.Files
	findings Findings
}

func (c *checker) run() {
	if c.files.Archive != nil {
		c.checkEntryNames()
	}
	if len(c.findings) > 0 {
		return
	}
	packed := c.packed()
	meta, config, actions := c.load(charmfile.MetadataFile), c.load(charmfile.ConfigFile), c.load(charmfile.ActionsFile)
	if !packed {
		project := c.load(charmfile.CharmcraftFile)
		checkProject(project, meta, config, actions)
		meta, config, actions = cmp.Or(meta, project), cmp.Or(config, project.get("config")), cmp.Or(actions, project.get("actions"))
	}
	if meta == nil && !c.has(charmfile.MetadataFile) && (packed || !c.has(charmfile.CharmcraftFile)) {
		c.fault(charmfile.MetadataFile, "is missing: every charm needs one, with name, summary and description")
		return
	}

	name := checkMetadata(meta)
	checkConfig(config)
	checkActions(actions, name)
	checkLXDProfile(c.load("lxd-profile.yaml"))
	checkMetrics(c.load("metrics.yaml"))
	c.checkRevision()
	if !packed {
		checkFormat(meta, meta.get("series") == nil)
		return
	}
	manifest := c.load(charmfile.ManifestFile)
	architectures := checkManifest(manifest)
	if manifest != nil || !c.has(charmfile.ManifestFile) {
		checkFormat(meta, manifest.get("bases").length() > 0)
	}
	c.checkFileKinds()
	c.checkDispatch(architectures)
}

// packed tells a charm that Juju could be given from the source of one.
func (c *checker) packed() bool {
	return c.files.Archive != nil || c.has(charmfile.ManifestFile) ||
		c.has(charmfile.DispatchFile) && !c.has(charmfile.CharmcraftFile)
}

func (c *checker) has(name string) bool {
	_, err := fs.Stat(c.files, name)
	return !errors.Is(err, fs.ErrNotExist)
}

// fault reports on a file as a whole.
func (c *checker) fault(file, format string, args ...any) {
	c.faultAt(file, 0, fmt.Sprintf(format, args...))
}

func (c *checker) faultAt(file string, line int, message string) {
	c.findings = append(c.findings, Finding{File: file, Line: line, Message: message})
}

// checkProject finds what charmcraft.yaml says in vain or twice.
func checkProject(project, meta, config, actions *node) {
	if meta != nil {
		for _, key := range []string{"name", "summary", "description"} {
			if meta.get(key) != nil {
				project.get(key).fault("is also in metadata.yaml, which charmcraft refuses: keep one")
			}
		}
		for _, key := range []string{"provides", "requires", "peers", "assumes", "containers", "resources", "storage", "charm-user"} {
			project.get(key).warn("never reaches Juju, because metadata.yaml is packed unchanged: move it there")
		}
	}
	if config != nil {
		project.get("config").fault("cannot stand beside config.yaml: keep one")
	}
	if actions != nil {
		project.get("actions").fault("cannot stand beside actions.yaml: keep one")
	}
}
