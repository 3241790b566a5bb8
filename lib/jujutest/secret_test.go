package jujutest_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// withSecret gives web an application secret labelled "s", and returns a function
// that puts its URI and id into a script.
func withSecret(f *fixture, flags string) func(string) string {
	uri := f.run("web/0", "secret-add --label s key=one "+flags)
	require.Regexp(f, "^secret://"+f.m.UUID()+"/[0-9a-z]{20}$", uri)
	return strings.NewReplacer("URI", uri, "ID", path.Base(uri)).Replace
}

func TestPendingSecretsAreSeenAsJujuShowsThem(t *testing.T) {
	t.Parallel()
	f := related(t)
	require.NoError(t, f.exec("web/0", func(sh shell) {
		id := path.Base(sh.call("secret-add --label new --expire 1h bin#base64=aGk="))
		sh.script(strings.ReplaceAll(`
			secret-get --label new => bin: hi
			secret-get secret:ID bin#base64 => aGk=
			secret-ids => ID
			secret-info-get ID --format=json => {"ID":{"revision":1,"label":"new","owner":"application","expiry":"2030-01-01T01:00:00Z"}}
			secret-add --label new key=v => exit 1: secret with label "new" already exists
			secret-remove ID`, "ID", id))
	}))
	assert.Empty(t, f.m.Secrets())

	fill := withSecret(f, "")
	f.script("web/0", fill(`
		secret-set URI other=two --description d
		secret-get ID => key: one
		secret-get ID --peek => other: two
		secret-info-get --label s --format=json => {"ID":{"revision":1,"label":"s","owner":"application","description":"d"}}
		secret-remove URI
		secret-ids
		secret-get ID key => one`))
	assert.Empty(t, f.m.Secrets())
}

func TestAnOwnerThatReadsWithALabelRenamesTheSecret(t *testing.T) {
	t.Parallel()
	f := related(t)
	fill := withSecret(f, "")
	assert.Contains(t, f.run("web/1", fill("secret-get URI --label other")), "permission denied")
	f.script("web/0", fill("secret-get URI --label other => key: one"))
	assert.Equal(t, "other", f.m.Secrets()[0].Label)
}

func TestOwnersArePinnedToo(t *testing.T) {
	t.Parallel()
	f := related(t)
	fill := withSecret(f, "")
	f.script("web/0", fill("secret-get URI key => one\nsecret-set URI key=two"))
	f.script("web/1", fill("secret-get --label s => key: two\nsecret-ids\n"+`secret-info-get URI => exit 1: secret "ID" not found`))
	assert.Equal(t, []string{"secret-changed"}, f.hooks("web/0"))
	f.script("web/0", fill("secret-get URI key => one\nsecret-get URI key --peek => two\nsecret-get URI key => one"))
	assert.Empty(t, f.hooks("web/0"))

	f.script("web/0", fill("secret-get URI key --refresh => two"))
	f.during("web/0 secret-remove", func(sh shell) {
		assert.Equal(t, fill("secret:ID s 1"), sh.Getenv("JUJU_SECRET_ID")+" "+sh.Getenv("JUJU_SECRET_LABEL")+" "+sh.Getenv("JUJU_SECRET_REVISION"))
	})
	assert.Equal(t, []string{"secret-remove"}, f.hooks("web/0"))
	assert.Len(t, f.m.Secrets()[0].Revisions, 2, "Juju removes no revision itself")
}

func TestSecretWritesThatFailOnlyAtCommit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ unit, command, want string }{
		"a follower sets":         {"web/1", "secret-set URI key=v", "updating secrets: permission denied"},
		"a stranger removes":      {"db/0", "secret-remove URI", "removing secrets: permission denied"},
		"a follower revokes":      {"web/1", "secret-revoke URI -r 1", "revoking secrets access: permission denied"},
		"a label is used again":   {"web/0", "secret-add --label s key=v", `creating secrets: secret with label "s" already exists`},
		"a unit takes that label": {"web/1", "secret-add --owner unit --label s key=v", `label "s" already exists`},
		"the owner is dying":      {"web/1", "secret-add --owner unit key=v", "which is not alive"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := related(t)
			fill := withSecret(f, "")
			if name == "the owner is dying" {
				require.NoError(t, f.web.Scale(1))
			}
			err := f.exec(c.unit, func(sh shell) { assert.NotContains(t, sh.call(fill(c.command)), "exit") })
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestOnePendingOperationForEachSecret(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		version, script string
		want            []int // revisions left, of 1 to 3
	}{
		"a removal cancels a set":             {"", "secret-set URI key=four\nsecret-remove URI --revision 1", []int{2, 3}},
		"a set cancels a removal":             {"", "secret-remove URI\nsecret-set URI key=four", []int{1, 2, 3, 4}},
		"removals add up":                     {"", "secret-remove URI --revision 1\nsecret-remove URI --revision 2", []int{3}},
		"before 3.6.11 the last removal wins": {"3.6.10", "secret-remove URI --revision 1\nsecret-remove URI --revision 2", []int{1, 3}},
		"two sets merge":                      {"", "secret-set URI key=four\nsecret-set URI --expire 1h", []int{1, 2, 3, 4}},
		"on 3.4 the second set replaces":      {"3.4.3", "secret-set URI key=four\nsecret-set URI --expire 1h", []int{1, 2, 3}},
		"equal content makes no revision":     {"", "secret-set URI key=three", []int{1, 2, 3}},
		"on 3.4 equal content is a revision":  {"3.4.3", "secret-set URI key=three", []int{1, 2, 3, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, jujutest.Options{JujuVersion: c.version}, jujutest.ModelConfig{}).relate()
			fill := withSecret(f, "")
			for _, script := range []string{"secret-set URI key=two", "secret-set URI key=three", c.script} {
				f.script("web/0", fill(script))
			}
			var left []int
			for _, r := range f.m.Secrets()[0].Revisions {
				left = append(left, r.Number)
			}
			assert.Equal(t, c.want, left)
		})
	}
}

func TestSecretSizeIsMeasuredAfterBase64(t *testing.T) {
	t.Parallel()
	for version, most := range map[string]int{"3.4.3": 6144, "3.6.14": 750_000} {
		f := newFixture(t, jujutest.Options{JujuVersion: version}, jujutest.ModelConfig{}).relate()
		file := filepath.Join(t.TempDir(), "content")
		require.NoError(t, os.WriteFile(file, []byte("key: "+strings.Repeat("v", most)), 0o600))
		assert.Contains(t, f.run("web/0", "secret-add --file "+file), "secret://")
		assert.Regexp(t, "^exit 2: .*too large", f.run("web/0", "secret-add key#file="+file))
		assert.Contains(t, f.run("web/0", "secret-add --file - < key: v"), "no such file", "- is not stdin here")
	}
}

func TestAGrantEndsWithItsRelation(t *testing.T) {
	t.Parallel()
	f := related(t)
	fill := withSecret(f, "")
	denied := fill("secret-get URI => exit 1: permission denied")
	f.script("db/0", denied)
	f.script("web/0", fill("secret-grant URI -r 1 --unit db/5"))
	f.script("db/0", denied)
	f.script("web/0", fill("secret-grant URI -r 1"))
	f.script("db/0", fill("secret-get URI --label mine => key: one\nsecret-get --label mine => key: one"))
	assert.Contains(t, f.run("web/0", fill("secret-info-get URI --format=json")), `{"target":"application-db","scope":"relation-web.db#db.sql","role":"view"}`)

	f.during("db/0 secret-changed", func(sh shell) { assert.Equal(t, "mine", sh.Getenv("JUJU_SECRET_LABEL")) })
	f.script("web/0", fill("secret-set URI key=two"))
	assert.Empty(t, f.hooks("web/0"), "db is still pinned to the old revision")
	f.script("web/0", fill("secret-revoke URI --app db"))
	f.script("db/0", denied)

	f.script("web/0", fill("secret-grant URI -r 1"))
	require.NoError(t, f.rel.Remove())
	f.settle()
	f.script("db/0", denied)
	assert.Empty(t, f.m.Secrets()[0].Grants)
}

func TestWhichGrantsOfOneHookStand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		want   []string
	}{
		"the last on a relation":       {"secret-grant URI -r 1 --unit db/0\nsecret-grant URI -r 1 --unit db/1", []string{"db/1"}},
		"the last, even if narrower":   {"secret-grant URI -r 1\nsecret-grant URI -r 1 --unit db/1", []string{"db/1"}},
		"one on each relation":         {"secret-grant URI -r 1\nsecret-grant URI -r 0", []string{"db", "web"}},
		"none that is then revoked":    {"secret-grant URI -r 1\nsecret-revoke URI -r 1", nil},
		"none that was revoked before": {"secret-revoke URI -r 1\nsecret-grant URI -r 1", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := related(t)
			f.script("web/0", withSecret(f, "")(c.script))
			assert.Equal(t, c.want, f.m.Secrets()[0].Grants)
		})
	}
}

func timesOf(f *fixture, hook string) (minutes []float64) {
	for _, r := range f.ran {
		if r.Event.Name == hook {
			minutes = append(minutes, r.Start.Sub(epoch).Minutes())
		}
	}
	return minutes
}

func TestExpiryRepeatsUntilItIsMoved(t *testing.T) {
	t.Parallel()
	f := related(t)
	fill := withSecret(f, "--expire 2030-01-01T00:10:00")
	f.wait(21 * time.Minute)
	f.script("web/0", fill("secret-set URI --expire 39m"))
	f.wait(40 * time.Minute)
	f.script("web/0", fill("secret-set URI key=two")) // the old revision keeps its expiry
	f.wait(5 * time.Minute)
	f.script("web/0", fill("secret-remove URI --revision 1"))
	f.wait(time.Hour)
	assert.Equal(t, []float64{10, 15, 20, 60, 65}, timesOf(f, "secret-expired"))
	assert.NotContains(t, f.hooks("web/1"), "secret-expired")
}

func TestExpiryComesEarlyWhenAnotherWakesTheTimer(t *testing.T) {
	t.Parallel()
	for lose, want := range map[bool][]float64{false: {1, 1}, true: nil} {
		f := newFixture(t, jujutest.Options{}, jujutest.ModelConfig{LoseExpiry: lose}).relate()
		f.run("web/0", "secret-add key=v --expire 60s", "secret-add key=v --expire 119s")
		f.wait(3 * time.Minute)
		assert.Equal(t, want, timesOf(f, "secret-expired"))
	}
}

func TestRotationRepeatsUntilThereIsANewRevision(t *testing.T) {
	t.Parallel()
	f := related(t)
	fill := withSecret(f, "--rotate hourly")
	f.wait(62 * time.Minute)
	f.during("web/0 secret-rotate", func(sh shell) { sh.script(fill("secret-set URI key=" + sh.Getenv("JUJU_CONTEXT_ID"))) })
	f.wait(90 * time.Minute)
	assert.Equal(t, []float64{60, 65, 125}, timesOf(f, "secret-rotate"))
}

func TestUserSecrets(t *testing.T) {
	t.Parallel()
	f := related(t)
	_, err := f.m.AddSecret("tls", jujutest.SecretContent{"ca": "x"})
	assert.ErrorIs(t, err, errors.NotValid)
	uri, err := f.m.AddSecret("tls", jujutest.SecretContent{"key": "one"})
	require.NoError(t, err)
	get := "secret-get " + uri + " key --refresh"
	assert.Equal(t, "exit 1: permission denied", f.run("db/0", get))

	require.NoError(t, f.m.GrantSecret("tls", f.db))
	assert.Empty(t, f.hooks("db/0"))
	assert.Equal(t, "one", f.run("db/0", get))
	require.NoError(t, f.m.UpdateSecret(uri, jujutest.SecretContent{"key": "two"}))
	assert.Equal(t, []string{"secret-changed"}, f.hooks("db/0"))
	assert.Equal(t, "two", f.run("db/0", get))

	require.NoError(t, f.m.RevokeSecret("tls", f.db))
	assert.Equal(t, "exit 1: permission denied", f.run("db/0", get))
	require.NoError(t, f.m.RemoveSecret("tls"))
	assert.Contains(t, f.run("db/0", get), "not found")
	assert.ErrorIs(t, f.m.RemoveSecret("tls"), errors.NotFound)
}
