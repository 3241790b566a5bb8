package juju_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestAddedStorageIsListedOnceAttached(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.settle()
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		assert.Len(t, must(h.Storage(ctx, "data")), 1)
		check(h.AddStorage(ctx, "data", 2))
	})
	w.settle()
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		instances := must(h.Storage(ctx, "data"))
		assert.Len(t, instances, 3)
		for i, instance := range instances {
			assert.Equal(t, fmt.Sprint("data/", i), instance.ID)
			assert.Equal(t, "filesystem", instance.Kind)
			assert.DirExists(t, instance.Location)
		}
	})
}

func TestAResourceIsAPath(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "my theme.zip")
	check(os.WriteFile(path, nil, 0o600))
	run(t, jujutest.State{Resources: map[string]string{"theme": path}}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, path, must(h.Resource(ctx, "theme")))
	})
}

func TestAMissingResourceIsWaitedFor(t *testing.T) {
	t.Parallel()
	out, err := blog(func(ctx context.Context, h *juju.Hook) error {
		_, err := h.Resource(ctx, "theme")
		assert.ErrorIs(t, err, errors.NotFound)
		return err
	}).Run(t.Context(), jujutest.State{}, updateStatus)
	require.NoError(t, err)
	assert.Contains(t, out.Status.String(), "waiting: cannot get resource theme")
}
