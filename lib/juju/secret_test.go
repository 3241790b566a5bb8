package juju_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

const login = juju.SecretLabel("login")

func password(text string) juju.SecretContent { return juju.SecretContent{"password": text} }

// withLogin is a leader's state with one secret, whose password is "old".
func withLogin(owner jujutest.SecretOwner) jujutest.State {
	secret := jujutest.SecretState{Label: "login", Owner: owner, Content: jujutest.SecretContent{"password": "old"}}
	return jujutest.State{Now: noon, Leader: true, Secrets: []jujutest.SecretState{secret}}
}

// onEachRelease runs a test on a Juju where a second secret-set replaces the
// first, and on one where it merges.
func onEachRelease(t *testing.T, test func(t *testing.T, in jujutest.State)) {
	for _, version := range []string{"3.4.3", "3.6.14"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			in := withLogin(jujutest.AppOwned)
			in.JujuVersion = version
			test(t, in)
		})
	}
}

func TestANewSecretIsVisibleAtOnceAndLater(t *testing.T) {
	t.Parallel()
	metadata := juju.SecretMetadata{Label: "-odd label", Description: "--rotate", Expiry: noon.Add(time.Hour), Rotate: juju.RotateDaily}
	content := juju.SecretContent{}
	for i, text := range awkward() {
		content[fmt.Sprint("key-", i)] = text
	}
	var id juju.SecretID
	look := func(ctx context.Context, h *juju.Hook) {
		for _, ref := range []juju.SecretRef{id, metadata.Label} {
			assert.Equal(t, content, must(h.Secret(ctx, ref)))
			info := must(h.SecretInfo(ctx, ref))
			assert.Equal(t, juju.SecretInfo{ID: id, Owner: juju.UnitOwned, Revision: 1, NextRotation: info.NextRotation, SecretMetadata: metadata}, info)
		}
		assert.Equal(t, []juju.SecretID{id}, must(h.ManagedSecrets(ctx)))
	}
	out := run(t, jujutest.State{Now: noon}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Empty(t, must(h.ManagedSecrets(ctx)))
		_, err := h.Secret(ctx, metadata.Label)
		assert.ErrorIs(t, err, errors.NotFound)
		id = must(h.AddSecret(ctx, juju.UnitOwned, metadata, content))
		look(ctx, h)
	})
	run(t, out.State, updateStatus, func(ctx context.Context, h *juju.Hook) {
		look(ctx, h)
		assert.Equal(t, noon.Add(24*time.Hour), must(h.SecretInfo(ctx, id)).NextRotation)
	})
}

func TestContentTravelsInAPrivateFileThatIsThenRemoved(t *testing.T) {
	t.Parallel()
	var files []string
	run(t, withLogin(jujutest.AppOwned), updateStatus, func(ctx context.Context, h *juju.Hook) {
		must(h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{}, password("hunter2")))
		check(h.SetSecret(ctx, login, password("hunter2")))
	}, jujutest.OnCall(func(_ int, call juju.Call) error {
		assert.NotContains(t, fmt.Sprint(call.Args), "hunter2")
		if i := slices.Index(call.Args, "--file"); i >= 0 {
			files = append(files, call.Args[i+1])
			assert.True(t, filepath.IsAbs(call.Args[i+1]))
			assert.Equal(t, os.FileMode(0o600), must(os.Stat(call.Args[i+1])).Mode())
		}
		return nil
	}))
	require.Len(t, files, 2)
	assert.NoFileExists(t, files[0])
	assert.NoFileExists(t, files[1])
}

func TestPrintingContentShowsOnlyItsKeys(t *testing.T) {
	t.Parallel()
	holder := struct{ Content juju.SecretContent }{password("hunter2")}
	printed := fmt.Sprintf("%v %+v %#v %s %q", holder, holder, holder, holder, holder)
	assert.NotContains(t, printed, "hunter2")
	assert.Contains(t, printed, "password")
}

func TestContentThatJujuCannotHoldIsNotValid(t *testing.T) {
	t.Parallel()
	in := withLogin(jujutest.AppOwned)
	in.JujuVersion = "3.4.3"
	out := run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		for _, content := range []juju.SecretContent{nil, {"tls.key": "hunter2"}, password("hunter2\xff"), password(strings.Repeat("hunter2", 1000))} {
			_, added := h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{}, content)
			for _, err := range []error{added, h.SetSecret(ctx, login, content)} {
				assert.ErrorIs(t, err, errors.NotValid)
				assert.NotContains(t, fmt.Sprint(err), "hunter2")
			}
		}
		assert.Equal(t, password("old"), must(h.Secret(ctx, login)))
	})
	assert.Empty(t, out.Record.Writes)
}

func TestUnchangedContentAndMetadataAreNotWritten(t *testing.T) {
	t.Parallel()
	onEachRelease(t, func(t *testing.T, in jujutest.State) {
		in.Secrets[0].Expires = noon
		out := run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
			check(h.SetSecret(ctx, login, password("old")))
			check(h.SetSecretMetadata(ctx, login, juju.SecretMetadata{Label: login, Expiry: noon.Add(time.Millisecond).Local()}))
		})
		assert.Zero(t, count(out.Record, "secret-set"))
	})
}

func TestContentAndMetadataSetInOneHookBothLand(t *testing.T) {
	t.Parallel()
	onEachRelease(t, func(t *testing.T, in jujutest.State) {
		in.Secrets[0].Expires = noon
		for _, metadata := range []juju.SecretMetadata{{Expiry: noon}, {Expiry: noon.Add(time.Hour), Description: "d"}} {
			for _, metadataFirst := range []bool{false, true} {
				secret := run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
					if metadataFirst {
						check(h.SetSecretMetadata(ctx, login, metadata))
					}
					check(h.SetSecret(ctx, login, password("interim")))
					if !metadataFirst {
						check(h.SetSecretMetadata(ctx, login, metadata))
					}
					check(h.SetSecret(ctx, login, password("new")))
					assert.Equal(t, password("new"), must(h.Secret(ctx, login)))
				}).Secret("login")
				assert.Equal(t, jujutest.SecretContent{"password": "new"}, secret.Content)
				assert.Equal(t, 2, secret.Revision)
				assert.Equal(t, metadata, juju.SecretMetadata{Expiry: secret.Expires, Description: secret.Description})
			}
		}
	})
}

func TestNewContentAloneHasNoExpiry(t *testing.T) {
	t.Parallel()
	in := withLogin(jujutest.AppOwned)
	in.Secrets[0].Expires = noon
	out := run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		check(h.SetSecret(ctx, login, password("new")))
		assert.Zero(t, must(h.SecretInfo(ctx, login)).Expiry)
	})
	assert.Zero(t, out.Secret("login").Expires)
}

func TestARenamedSecretAnswersToItsNewLabelOnly(t *testing.T) {
	t.Parallel()
	onEachRelease(t, func(t *testing.T, in jujutest.State) {
		const admin = juju.SecretLabel("admin")
		for _, content := range []string{"old", "new"} {
			out := run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
				_, err := h.Secret(ctx, admin)
				assert.ErrorIs(t, err, errors.NotFound)
				check(h.SetSecret(ctx, login, password(content)))
				check(h.SetSecretMetadata(ctx, login, juju.SecretMetadata{Label: admin}))
				assert.Equal(t, password(content), must(h.Secret(ctx, admin)))
				check(h.RemoveSecret(ctx, login))
			})
			assert.Equal(t, content, out.Secret("admin").Content["password"])
		}
	})
}

func TestARemovedSecretIsGoneAtOnceAndItsLabelFree(t *testing.T) {
	t.Parallel()
	out := run(t, withLogin(jujutest.AppOwned), updateStatus, func(ctx context.Context, h *juju.Hook) {
		check(h.RemoveSecret(ctx, login))
		check(h.RemoveSecret(ctx, login))
		for _, read := range []func(context.Context, juju.SecretRef) (juju.SecretContent, error){h.Secret, h.PeekSecret, h.TrackedSecret} {
			_, err := read(ctx, juju.SecretID(jujutest.SecretURI("login")))
			assert.ErrorIs(t, err, errors.NotFound)
		}
		must(h.AddSecret(ctx, juju.AppOwned, juju.SecretMetadata{Label: login}, password("new")))
	})
	assert.Equal(t, 1, count(out.Record, "secret-remove"))
	require.Len(t, out.Secrets, 1)
	assert.Equal(t, "new", out.Secret("login").Content["password"])
}

func TestOnlySecretMovesTheTrackedRevision(t *testing.T) {
	t.Parallel()
	in := withLogin(jujutest.OtherOwned)
	in.Secrets[0].Tracked = jujutest.SecretContent{"password": "older"}
	run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, password("old"), must(h.PeekSecret(ctx, login)))
		assert.Equal(t, password("older"), must(h.TrackedSecret(ctx, login)))
		assert.Equal(t, password("old"), must(h.Secret(ctx, login)))
		assert.Equal(t, password("old"), must(h.TrackedSecret(ctx, login)))
	})
}

func TestAReaderCanLabelASecret(t *testing.T) {
	t.Parallel()
	const mine = juju.SecretLabel("mine")
	out := run(t, withLogin(jujutest.OtherOwned), updateStatus, func(ctx context.Context, h *juju.Hook) {
		_, err := h.Secret(ctx, mine)
		assert.ErrorIs(t, err, errors.NotFound)
		check(h.LabelSecret(ctx, juju.SecretID(jujutest.SecretURI("login")), mine))
		assert.Equal(t, password("old"), must(h.Secret(ctx, mine)))
	})
	assert.Equal(t, "mine", out.Secrets[0].Label)
}

func TestAUserSecretIsForbiddenUntilGranted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, jujutest.ModelConfig{})
	w.settle()
	id := juju.SecretID(must(w.model.AddSecret("token", jujutest.SecretContent{"password": "p"})))
	w.fire(0, func(ctx context.Context, h *juju.Hook) {
		_, err := h.Secret(ctx, id)
		assert.ErrorIs(t, err, errors.Forbidden)
		_, err = h.Secret(ctx, juju.SecretID("--peek"))
		assert.ErrorIs(t, err, errors.NotValid)
	})
	check(w.model.GrantSecret("token", w.app))
	w.fire(0, func(ctx context.Context, h *juju.Hook) { assert.Equal(t, password("p"), must(h.Secret(ctx, id))) })
}

func TestWritesThatWouldFailAtCommitAreNeverMade(t *testing.T) {
	t.Parallel()
	follower := withLogin(jujutest.AppOwned)
	follower.Leader = false
	for name, in := range map[string]jujutest.State{"a follower's": follower, "a reader's": withLogin(jujutest.OtherOwned)} {
		out := run(t, in, updateStatus, func(ctx context.Context, h *juju.Hook) {
			err := h.SetSecret(ctx, login, password("new"))
			assert.ErrorIs(t, err, errors.Forbidden, name)
			assert.NotErrorIs(t, err, errors.NotFound, "a charm would create it again")
			assert.ErrorIs(t, h.SetSecretMetadata(ctx, login, juju.SecretMetadata{Description: "d"}), errors.NotFound, name)
			check(h.RemoveSecret(ctx, login))
		})
		assert.Empty(t, out.Record.Writes, name)
	}
}

func TestAnOwnerThatIsLeavingCreatesNoSecretAndDoesNotFail(t *testing.T) {
	t.Parallel()
	for _, owner := range []juju.Owner{juju.UnitOwned, juju.AppOwned} {
		w := newWorld(t, 1, jujutest.ModelConfig{})
		w.settle()
		w.code = func(ctx context.Context, h *juju.Hook) error {
			_, err := h.AddSecret(ctx, owner, juju.SecretMetadata{}, password("p"))
			assert.ErrorIs(t, err, errors.Forbidden)
			return err
		}
		w.app.Remove()
		w.settle()
		assert.Empty(t, w.model.Applications())
	}
}

func TestEverySpellingOfAnIDIsTheSameSecret(t *testing.T) {
	t.Parallel()
	const id = juju.SecretID("9m4e2mr0ui3e8a215n4g")
	assert.True(t, id.Is("secret:"+id))
	assert.True(t, ("secret://57a7e000-0000-4000-8000-000000000000/" + id).Is("secret:"+id))
	assert.False(t, id.Is("secret:0m4e2mr0ui3e8a215n4g"))
}
