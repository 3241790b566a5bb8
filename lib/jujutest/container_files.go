package jujutest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"mime/multipart"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
)

func (f *fakePebble) getFiles(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("action") == "list" {
		answer(f, f.list)(w, r)
		return
	}
	name := r.URL.Query().Get("path")
	f.mu.Lock()
	file, err := f.stat(name)
	f.mu.Unlock()
	if err == nil && file.Mode.IsDir() {
		err = fmt.Errorf("can only read a regular file: %q", name)
	}
	form := multipart.NewWriter(w)
	w.Header().Set("Content-Type", form.FormDataContentType())
	_, response := envelope([]pebbleapi.FileResult{{Path: name, Error: asRefusal(err)}}, nil)
	// A failure to write means that the client has gone.
	if err == nil {
		_ = pebbleapi.WriteFilePart(form, name, []byte(file.Content))
	}
	_ = errors.Join(form.WriteField("response", string(response)), form.Close())
}

// stat finds a file, or a directory that is listed or implied.
func (f *fakePebble) stat(name string) (FileState, error) {
	if !path.IsAbs(name) {
		return FileState{}, fmt.Errorf("paths must be absolute, got %q", name)
	}
	name = path.Clean(name)
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if parent, listed := f.state.Files[dir]; listed && !parent.Mode.IsDir() {
			return FileState{}, fmt.Errorf("stat %s: not a directory", name)
		}
	}
	file, listed := f.state.Files[name]
	switch {
	case !listed && name != "/" && len(f.below(name)) == 0:
		return file, &pebbleapi.Error{
			Message: "stat " + name + ": no such file or directory", Kind: pebbleapi.KindNotFound, StatusCode: http.StatusNotFound,
		}
	case !listed || file.Mode == fs.ModeDir:
		file.Mode = fs.ModeDir | 0o755
	}
	file.Mode = cmp.Or(file.Mode, 0o644)
	return file, nil
}

// below returns the listed paths under a directory, relative to it.
func (f *fakePebble) below(dir string) (names []string) {
	for _, name := range sortedKeys(f.state.Files) {
		if rest, under := strings.CutPrefix(name, strings.TrimSuffix(dir, "/")+"/"); under && rest != "" {
			names = append(names, rest)
		}
	}
	return names
}

func (f *fakePebble) list(r *http.Request) ([]pebbleapi.FileInfo, error) {
	name := r.URL.Query().Get("path")
	file, err := f.stat(name)
	if err != nil || !file.Mode.IsDir() || r.URL.Query().Get("itself") == "true" {
		return []pebbleapi.FileInfo{file.info(name)}, err
	}
	children := map[string]bool{}
	for _, rest := range f.below(path.Clean(name)) {
		child, _, _ := strings.Cut(rest, "/")
		children[path.Join(name, child)] = true
	}
	var infos []pebbleapi.FileInfo
	for _, child := range sortedKeys(children) {
		file, err := f.stat(child)
		if err != nil {
			return nil, err
		}
		infos = append(infos, file.info(child))
	}
	return infos, nil
}

func (file FileState) info(name string) pebbleapi.FileInfo {
	info := pebbleapi.FileInfo{
		Path: name, Type: "file", Size: int64(len(file.Content)),
		Permissions: fmt.Sprintf("%03o", uint32(file.Mode.Perm())), User: file.User, Group: file.Group,
	}
	if file.Mode.IsDir() {
		info.Type = "directory"
	}
	return info
}

func (f *fakePebble) postFiles(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Content-Type") == "application/json" {
		accept(f, func(request pebbleapi.FilesRequest) ([]pebbleapi.FileResult, error) {
			return f.changeFiles(request, nil), nil
		})(w, r)
		return
	}
	answer(f, func(r *http.Request) ([]pebbleapi.FileResult, error) {
		var request pebbleapi.FilesRequest
		parts, err := pebbleapi.ReadParts(r.Header.Get("Content-Type"), r.Body)
		if err := cmp.Or(err, json.Unmarshal(parts["request"], &request)); err != nil {
			return nil, err
		}
		return f.changeFiles(request, parts["files"]), nil
	})(w, r)
}

func (f *fakePebble) changeFiles(request pebbleapi.FilesRequest, content []byte) (results []pebbleapi.FileResult) {
	note := func(item pebbleapi.FileItem, err error) {
		results = append(results, pebbleapi.FileResult{Path: item.Path, Error: asRefusal(err)})
	}
	for _, item := range request.Files {
		note(item, f.create(item, FileState{Content: string(content)}))
	}
	for _, item := range request.Dirs {
		note(item, f.create(item, FileState{Mode: fs.ModeDir}))
	}
	for _, item := range request.Paths {
		note(item, f.remove(item))
	}
	return results
}

// create writes a file or makes a directory. Its parents are implied.
func (f *fakePebble) create(item pebbleapi.FileItem, file FileState) error {
	permissions, err := strconv.ParseUint(item.Permissions, 8, 32)
	if err != nil {
		return err
	}
	file.Mode, file.User, file.Group = file.Mode|fs.FileMode(permissions), item.User, item.Group
	switch old, err := f.stat(item.Path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case old.Mode.IsDir() != file.Mode.IsDir():
		return fmt.Errorf("%s: file exists", item.Path)
	case old.Mode.IsDir() || old == file:
		return nil
	}
	put(&f.state.Files, path.Clean(item.Path), file)
	f.effects = append(f.effects, "wrote "+item.Path)
	return nil
}

func (f *fakePebble) remove(item pebbleapi.FileItem) error {
	_, err := f.stat(item.Path)
	name := path.Clean(item.Path)
	switch {
	case item.Recursive && errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !item.Recursive && len(f.below(name)) > 0:
		return fmt.Errorf("remove %s: directory not empty", name)
	}
	for _, rest := range f.below(name) {
		delete(f.state.Files, path.Join(name, rest))
	}
	delete(f.state.Files, name)
	if _, err := f.stat(path.Dir(name)); err != nil {
		// The directory was only implied by what it held, and must outlast that.
		f.state.Files[path.Dir(name)] = FileState{Mode: fs.ModeDir | 0o755}
	}
	f.effects = append(f.effects, "removed "+name)
	return nil
}
