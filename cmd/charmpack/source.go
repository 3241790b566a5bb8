package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// defaultBase is the newest base that every Juju from 3.4.0 on can deploy. A
// static binary takes nothing from it.
const defaultBase = "ubuntu@22.04"

// source is what a charm's directory gives to each of its archives.
type source struct {
	name    string
	base    charmfile.Base
	entries []entry
}

func readSource(dir, baseName string) (source, error) {
	if !exists(filepath.Join(dir, charmfile.MetadataFile)) && !exists(filepath.Join(dir, charmfile.CharmcraftFile)) {
		return source{}, fmt.Errorf("cannot pack %q: give a directory that holds charmcraft.yaml or metadata.yaml", dir)
	}
	charm, err := charmfile.Open(dir)
	if err != nil {
		return source{}, err
	}
	project, err := readProject(dir)
	if err != nil {
		return source{}, err
	}
	s := source{name: charm.Meta.Name}
	if s.base, err = parseBase(cmp.Or(baseName, project.base(), defaultBase)); err != nil {
		return source{}, err
	}
	for _, name := range []string{
		charmfile.MetadataFile, charmfile.ConfigFile, charmfile.ActionsFile, charmfile.RevisionFile,
		"lxd-profile.yaml", "metrics.yaml", "README.md", "icon.svg", "LICENSE",
	} {
		path := filepath.Join(dir, name)
		if root := moduleRoot(dir); name == "LICENSE" && !exists(path) && root != "" {
			path = filepath.Join(root, name)
		}
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			data, err = project.file(name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return source{}, err
		}
		s.entries = append(s.entries, entry{name: name, data: data})
	}
	return s, nil
}

func parseBase(text string) (charmfile.Base, error) {
	name, release, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "@")
	if name == "" || release == "" {
		return charmfile.Base{}, fmt.Errorf("cannot understand the base %q: write it as %s", text, defaultBase)
	}
	return charmfile.Base{Name: name, Channel: release}, nil
}

// moduleRoot returns the folder of the go.mod that governs dir, or "".
func moduleRoot(dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	for !exists(filepath.Join(dir, "go.mod")) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
