package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gateway-tls/gateway-tls/examples"
)

// starter holds the certificate template. Each file has .tmpl added to its name,
// and {{name}} where the charm's name goes.
//
//go:embed starter
var starter embed.FS

// templateFiles returns the files of a new charm, by their paths in its folder.
func templateFiles(template, name string) ([]entry, error) {
	var from fs.FS
	var folder, placeholder string
	switch strings.ToLower(strings.TrimSpace(template)) {
	case "certificate":
		from, folder, placeholder = starter, "starter", "{{name}}"
	case "web-app":
		from, folder, placeholder = examples.Templates, "web-app", "web-app"
	default:
		return nil, usageError{fmt.Errorf("there is no template %q: use certificate or web-app", template)}
	}
	files := []entry{{name: ".gitignore", data: []byte("/dist/\n")}}
	err := fs.WalkDir(from, folder, func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		text, err := fs.ReadFile(from, path)
		files = append(files, entry{
			name: strings.TrimSuffix(strings.TrimPrefix(path, folder+"/"), ".tmpl"),
			data: []byte(strings.ReplaceAll(string(text), placeholder, name)),
		})
		return err
	})
	return files, err
}

// writeStarter writes the new charm's files, or none if one is in the way. A
// file that already has the right content is not in the way, so init can be
// repeated after a failed download.
func writeStarter(dir string, files []entry) error {
	var missing []entry
	for _, file := range files {
		path := filepath.Join(dir, file.name)
		switch have, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, entry{name: path, data: file.data})
		case err != nil:
			return fmt.Errorf("cannot start a charm in %q: %w", dir, err)
		case string(have) != string(file.data) && file.name != "README.md" && file.name != ".gitignore":
			return fmt.Errorf("%s already exists: choose another folder with --dir", path)
		}
	}
	for _, file := range missing {
		if err := os.MkdirAll(filepath.Dir(file.name), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file.name, file.data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
