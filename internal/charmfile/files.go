package charmfile

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Files is the content of a charm directory or archive.
type Files struct {
	fs.FS
	// Archive is nil for a directory.
	Archive *zip.ReadCloser
}

// OpenFiles opens a charm directory or a .charm archive. The caller closes it.
func OpenFiles(path string) (*Files, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open charm: %w", err)
	}
	if info.IsDir() {
		return &Files{FS: os.DirFS(path)}, nil
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open charm %q: give a directory or a .charm archive: %w", path, err)
	}
	if err := checkInflation(&archive.Reader, info.Size()); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open charm %q: %w", path, err), archive.Close())
	}
	return &Files{FS: archive, Archive: archive}, nil
}

// Close releases the archive, if there is one.
func (f *Files) Close() error {
	if f.Archive == nil {
		return nil
	}
	return f.Archive.Close()
}

// LinkTarget returns what the symbolic link name points to. Like Juju, it
// refuses a link that is absolute or leads out of the charm.
func (f *Files) LinkTarget(name string) (string, error) {
	var (
		target string
		err    error
	)
	if f.Archive == nil {
		target, err = fs.ReadLink(f.FS, name)
	} else {
		var content []byte
		content, err = ReadFile(f.FS, name)
		target = string(content)
	}
	if err != nil {
		return "", err
	}
	if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
		return "", fmt.Errorf("symlink %q points to %q, outside the charm: replace it with a copy", name, target)
	}
	return target, nil
}

// Walk visits every file and folder below the root. In a directory it leaves
// out the folders that Juju leaves out when it archives one.
func (f *Files) Walk(visit func(name string, info fs.FileInfo) error) error {
	ignored := []string{".git", ".svn", ".hg", ".bzr", ".tox"}
	return fs.WalkDir(f.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if f.Archive == nil && entry.IsDir() && (name == "build" || slices.Contains(ignored, entry.Name())) {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(name, info)
	})
}

// Unpack copies a charm directory, or extracts a .charm archive, into dir, which
// it creates if need be and which must not hold those files already. Execute
// bits and symbolic links are kept; nothing is written outside dir.
func Unpack(path, dir string) error {
	files, err := OpenFiles(path)
	if err != nil {
		return err
	}
	defer files.Close()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	self, err := root.Stat(".")
	if err != nil {
		return err
	}
	err = files.Walk(func(name string, info fs.FileInfo) error {
		if os.SameFile(info, self) {
			return fs.SkipDir // dir lies inside the charm's own directory
		}
		return files.extract(name, info.Mode(), root)
	})
	if err != nil {
		return fmt.Errorf("cannot unpack charm %q: %w", path, err)
	}
	return nil
}

func (f *Files) extract(name string, mode fs.FileMode, root *os.Root) error {
	switch {
	case mode.IsDir():
		return root.MkdirAll(name, 0o755)
	case mode&fs.ModeSymlink != 0:
		target, err := f.LinkTarget(name)
		if err != nil {
			return err
		}
		return root.Symlink(target, name)
	case !mode.IsRegular():
		return fmt.Errorf("%q is a pipe, socket or device, which a charm cannot hold", name)
	}
	perm := fs.FileMode(0o644)
	if mode&0o100 != 0 {
		perm = 0o755
	}
	from, err := f.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
