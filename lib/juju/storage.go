package juju

import (
	"context"
	"fmt"
	"strings"
)

// Storage is one attached instance of storage that the metadata declares.
type Storage struct {
	// ID is the name and a number, such as "data/0".
	ID string `json:"-"`
	// Kind is "filesystem" or "block".
	Kind string `json:"kind"`
	// Location is the mount point or device.
	Location string `json:"location"`
}

// Storage returns the attached instances of the named storage.
func (h *Hook) Storage(ctx context.Context, name string) ([]Storage, error) {
	ids, err := decode[[]string](h.askOnce(ctx, "storage-list", "--", name), "storage "+name)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		h.Expect(ctx, DeclaredStorage, name)
	}
	instances := make([]Storage, len(ids))
	for i, id := range ids {
		if instances[i], err = decode[Storage](h.askOnce(ctx, "storage-get", "-s", id), "storage "+id); err != nil {
			return nil, err
		}
		instances[i].ID = id
	}
	return instances, nil
}

// AddStorage asks for count more instances of the named storage.
func (h *Hook) AddStorage(ctx context.Context, name string, count int) error {
	h.Expect(ctx, DeclaredStorage, name)
	_, err := h.write(ctx, "add storage "+name, Call{Tool: "storage-add", Args: []string{"--", fmt.Sprintf("%s=%d", name, count)}})
	return err
}

// Resource downloads a resource that the metadata declares, if need be, and
// returns the path of its file.
func (h *Hook) Resource(ctx context.Context, name string) (string, error) {
	h.Expect(ctx, DeclaredResource, name)
	path, err := h.agent.Call(ctx, Call{Tool: "resource-get", Args: []string{"--", name}})
	if err != nil {
		return "", &readError{fmt.Errorf("cannot get resource %s: %w", name, err)}
	}
	return strings.TrimSuffix(string(path), "\n"), nil
}
