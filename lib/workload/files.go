package workload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	defaultMode    = 0o600
	defaultDirMode = 0o755
)

// FileInfo describes a file or directory in a container.
type FileInfo struct {
	// Path is absolute.
	Path string
	// Mode holds the type and the permissions.
	Mode fs.FileMode
	// Size is 0 for all but regular files.
	Size        int64
	ModTime     time.Time
	User, Group string
}

// Dir holds the permissions and owner of a new directory.
type Dir struct {
	// Mode holds the permissions. The default is 0755.
	Mode fs.FileMode
	// User and Group own the directory. The default is Pebble's own user.
	User, Group string
}

// Pull returns the content of a file. If there is none, the error matches
// [fs.ErrNotExist].
func (c Container) Pull(ctx context.Context, h *juju.Hook, path string) ([]byte, error) {
	return query(ctx, h, c, func(ctx context.Context, client *pebbleapi.Client) ([]byte, error) {
		content, err := client.Read(ctx, path)
		return content, cannot("read "+path, err)
	})
}

// Push writes or removes a file, and restarts nothing. A file that a service
// depends on belongs in the [Spec].
func (c Container) Push(ctx context.Context, h *juju.Hook, path string, file File) error {
	return c.do(ctx, h, func(ctx context.Context, client *pebbleapi.Client) error {
		return putFile(ctx, client, path, file)
	})
}

// List describes what is in a directory, in order of name, or one file. If the
// path does not exist, the error matches [fs.ErrNotExist].
func (c Container) List(ctx context.Context, h *juju.Hook, path string) ([]FileInfo, error) {
	return query(ctx, h, c, func(ctx context.Context, client *pebbleapi.Client) ([]FileInfo, error) {
		entries, err := client.List(ctx, path, false)
		var infos []FileInfo
		for _, entry := range entries {
			infos = append(infos, fileInfo(entry))
		}
		return infos, cannot("list "+path, err)
	})
}

// MakeDir makes a directory and its parents. One that exists is left as it is.
func (c Container) MakeDir(ctx context.Context, h *juju.Hook, path string, dir Dir) error {
	item := pebbleapi.FileItem{Path: path, MakeParents: true, Permissions: octal(dir.Mode, defaultDirMode), User: dir.User, Group: dir.Group}
	return c.do(ctx, h, func(ctx context.Context, client *pebbleapi.Client) error {
		return cannot("make "+path, client.MakeDir(ctx, item))
	})
}

// RemoveAll removes a file, or a directory with all that is in it. A path that
// does not exist is no error.
func (c Container) RemoveAll(ctx context.Context, h *juju.Hook, path string) error {
	return c.do(ctx, h, func(ctx context.Context, client *pebbleapi.Client) error {
		return cannot("remove "+path, client.Remove(ctx, pebbleapi.FileItem{Path: path, Recursive: true}))
	})
}

var fileTypes = map[string]fs.FileMode{
	"directory": fs.ModeDir, "symlink": fs.ModeSymlink, "socket": fs.ModeSocket,
	"named-pipe": fs.ModeNamedPipe, "device": fs.ModeDevice, "unknown": fs.ModeIrregular,
}

func fileInfo(entry pebbleapi.FileInfo) FileInfo {
	permissions, _ := strconv.ParseUint(entry.Permissions, 8, 32) // 0 if they cannot be read
	return FileInfo{
		Path: entry.Path, Mode: fileTypes[entry.Type] | fs.FileMode(permissions).Perm(),
		Size: entry.Size, ModTime: entry.LastModified, User: entry.User, Group: entry.Group,
	}
}

func octal(mode, fallback fs.FileMode) string {
	return fmt.Sprintf("%03o", uint32(cmp.Or(mode.Perm(), fallback)))
}

func hasFile(ctx context.Context, client *pebbleapi.Client, path string, want File) (bool, error) {
	found, err := client.List(ctx, path, true)
	if errors.Is(err, fs.ErrNotExist) {
		return want.Absent, nil
	}
	if err != nil || want.Absent || len(found) != 1 {
		return false, err
	}
	have := fileInfo(found[0])
	if have.Size != int64(len(want.Content)) || have.Mode != cmp.Or(want.Mode.Perm(), defaultMode) ||
		want.User != "" && have.User != want.User || want.Group != "" && have.Group != want.Group {
		return false, nil
	}
	content, err := client.Read(ctx, path)
	return bytes.Equal(content, want.Content), err
}

func putFile(ctx context.Context, client *pebbleapi.Client, path string, file File) error {
	if file.Absent {
		err := client.Remove(ctx, pebbleapi.FileItem{Path: path})
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return cannot("remove "+path, err)
	}
	item := pebbleapi.FileItem{Path: path, MakeDirs: true, Permissions: octal(file.Mode, defaultMode), User: file.User, Group: file.Group}
	return cannot("write "+path, client.Write(ctx, item, file.Content))
}
