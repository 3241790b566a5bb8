// Package charmfile reads a charm's own files: metadata.yaml, config.yaml,
// actions.yaml and manifest.yaml, from a directory or a .charm archive.
//
// It parses YAML 1.1 as Juju does, so "yes" is a boolean and the last of two
// equal keys wins.
package charmfile

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"gopkg.in/yaml.v2"
)

// Names of the files that describe a charm.
const (
	MetadataFile   = "metadata.yaml"
	ConfigFile     = "config.yaml"
	ActionsFile    = "actions.yaml"
	ManifestFile   = "manifest.yaml"
	CharmcraftFile = "charmcraft.yaml"
	RevisionFile   = "revision"
	VersionFile    = "version"
	DispatchFile   = "dispatch"
)

// Charm is what a charm says about itself.
type Charm struct {
	Meta    Meta
	Options map[string]Option
	Actions map[string]Action
	// Bases is empty without a manifest.yaml, as in a source tree.
	Bases    []Base
	Revision int
	Version  string
}

// Base is an operating system release that a packed charm runs on.
type Base struct {
	Name          string   `yaml:"name"`
	Channel       string   `yaml:"channel"`
	Architectures []string `yaml:"architectures"`
}

// Architecture returns Juju's name for an architecture, given any that it
// understands, and otherwise "".
func Architecture(name string) string {
	switch name {
	case "amd64", "x86_64":
		return "amd64"
	case "arm64", "aarch64":
		return "arm64"
	case "ppc64el", "ppc64le", "ppc64":
		return "ppc64el"
	case "s390x", "riscv64":
		return name
	}
	return ""
}

// Open reads the charm in a directory or a .charm archive.
func Open(path string) (*Charm, error) {
	files, err := OpenFiles(path)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	charm, err := Read(files)
	if err != nil {
		return nil, fmt.Errorf("cannot read charm %q: %w", path, err)
	}
	return charm, nil
}

// Read reads the charm at the root of fsys. What metadata.yaml, config.yaml and
// actions.yaml do not give is taken from charmcraft.yaml, as charmcraft would
// when packing a source tree. The error matches [fs.ErrNotExist] when there is
// no charm at all.
//
// Read refuses only what it cannot represent; charmpack check applies the rest
// of Juju's rules.
func Read(fsys fs.FS) (*Charm, error) {
	var (
		charm    Charm
		config   configFile
		manifest struct {
			Bases []Base `yaml:"bases"`
		}
		project struct {
			Meta    Meta              `yaml:",inline"`
			Config  configFile        `yaml:"config"`
			Actions map[string]Action `yaml:"actions"`
		}
	)
	hasMeta, metaErr := decode(fsys, MetadataFile, &charm.Meta)
	hasConfig, configErr := decode(fsys, ConfigFile, &config)
	hasActions, actionsErr := decode(fsys, ActionsFile, &charm.Actions)
	_, manifestErr := decode(fsys, ManifestFile, &manifest)
	hasProject, projectErr := decode(fsys, CharmcraftFile, &project)
	if hasMeta && projectErr != nil {
		// Juju never reads charmcraft.yaml, so a fault in it stops nothing.
		projectErr, project.Config, project.Actions = nil, configFile{}, nil
	}
	if err := errors.Join(metaErr, configErr, actionsErr, manifestErr, projectErr); err != nil {
		return nil, err
	}
	if !hasMeta && !hasProject {
		return nil, fmt.Errorf("no %s or %s: %w", MetadataFile, CharmcraftFile, fs.ErrNotExist)
	}
	if !hasMeta {
		charm.Meta = project.Meta
	}
	if !hasConfig {
		config = project.Config
	}
	if !hasActions {
		charm.Actions = project.Actions
	}
	if charm.Meta.Name == "" {
		return nil, fmt.Errorf("the charm has no name: add \"name\" to %s", MetadataFile)
	}
	charm.Bases, charm.Options = manifest.Bases, config.Options
	if err := errors.Join(charm.Meta.complete(), completeOptions(charm.Options), charm.readStamps(fsys)); err != nil {
		return nil, err
	}
	completeActions(charm.Actions)
	return &charm, nil
}

// readStamps reads the two one-line files, revision and version.
func (c *Charm) readStamps(fsys fs.FS) error {
	if data, err := ReadFile(fsys, VersionFile); err == nil {
		line, _, _ := strings.Cut(string(data), "\n")
		c.Version = strings.TrimSpace(line)
	}
	data, err := ReadFile(fsys, RevisionFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", RevisionFile, err)
	}
	if c.Revision, err = strconv.Atoi(strings.TrimSpace(string(data))); err != nil {
		return fmt.Errorf("%s: must hold a whole number", RevisionFile)
	}
	return nil
}

// decode parses one YAML file, which may be absent.
func decode[T any](fsys fs.FS, name string, into *T) (found bool, err error) {
	data, err := ReadYAML(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	if err := yaml.Unmarshal(data, into); err != nil {
		return true, fmt.Errorf("%s: %w", name, err)
	}
	return true, nil
}
