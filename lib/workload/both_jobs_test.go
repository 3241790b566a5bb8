package workload_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
)

func TestFilesComeBackAsTheyWent(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.do(func(ctx context.Context, h *juju.Hook) {
			for name, content := range map[string]string{
				"empty":                "",
				"deep/er/binary":       "\x00\xff\r\n--\r\n",
				`a "b" ü\ &c=%20*[1];`: "odd name",
				"large":                strings.Repeat("0123456789", 200_000),
			} {
				assert.NoError(t, p.web.Push(ctx, h, p.path(name), workload.File{Content: []byte(content)}), name)
				got, err := p.web.Pull(ctx, h, p.path(name))
				assert.NoError(t, err, name)
				assert.True(t, content == string(got), name)
			}
		})
	})
}

func TestDirectoriesAreMadeListedAndRemoved(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.do(func(ctx context.Context, h *juju.Hook) {
			list := func(name string) (lines []string) {
				infos, err := p.web.List(ctx, h, p.path(name))
				assert.NoError(t, err)
				for _, info := range infos {
					lines = append(lines, info.Mode.String()+" "+strings.TrimPrefix(info.Path, p.dir)+" "+strings.Repeat("#", int(info.Size)))
				}
				return lines
			}
			assert.NoError(t, p.web.MakeDir(ctx, h, p.path("a/private"), workload.Dir{Mode: 0o700}))
			assert.NoError(t, p.web.MakeDir(ctx, h, p.path("a/private"), workload.Dir{}))
			assert.NoError(t, p.web.Push(ctx, h, p.path("a/file"), workload.File{Content: []byte("abc"), Mode: 0o640}))
			assert.NoError(t, p.web.Push(ctx, h, p.path("a/b/file"), workload.File{}))
			assert.Equal(t, []string{"drwxr-xr-x /a/b ", "-rw-r----- /a/file ###", "drwx------ /a/private "}, list("a"))
			assert.Equal(t, []string{"-rw------- /a/b/file "}, list("a/b/file"))

			for range 2 {
				assert.NoError(t, p.web.Push(ctx, h, p.path("a/b/file"), workload.File{Absent: true}))
				assert.Empty(t, list("a/b"))
			}
			for range 2 {
				assert.NoError(t, p.web.RemoveAll(ctx, h, p.path("a")))
				assert.Empty(t, list(""))
			}
		})
	})
}

func TestOnlyAMissingFileIsCalledMissing(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.do(func(ctx context.Context, h *juju.Hook) {
			pull := func(path string) error {
				_, err := p.web.Pull(ctx, h, path)
				return err
			}
			assert.ErrorIs(t, pull(p.path("none")), fs.ErrNotExist)
			_, err := p.web.List(ctx, h, p.path("none"))
			assert.ErrorIs(t, err, fs.ErrNotExist)

			assert.NoError(t, p.web.Push(ctx, h, p.path("dir/file"), workload.File{}))
			for _, c := range []struct {
				want string
				err  error
			}{
				{"paths must be absolute", pull("relative")},
				{"can only read a regular file", pull(p.path("dir"))},
				{"not a directory", pull(p.path("dir/file/below"))},
				{"directory not empty", p.web.Push(ctx, h, p.path("dir"), workload.File{Absent: true})},
				{"cannot write", p.web.Push(ctx, h, p.path("dir"), workload.File{})},
				{"cannot make", p.web.MakeDir(ctx, h, p.path("dir/file"), workload.Dir{})},
			} {
				assert.ErrorContains(t, c.err, c.want)
				assert.NotErrorIs(t, c.err, fs.ErrNotExist, c.want)
			}
		})
	})
}

func TestACommandGivesItsOutputAndStatus(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.settle(workload.Spec{Services: services{"web": {Command: []string{"sleep", "1"}, Environment: map[string]string{"A": "a"}, Stopped: true}}})
		large := strings.Repeat("0123456789", 100_000)
		cat := p.script(jujutest.ExecScript{Args: []string{"cat"}, Stdout: large})
		deaf := p.script(jujutest.ExecScript{Args: []string{"true"}})
		env := p.script(jujutest.ExecScript{Args: []string{"sh", "-c", `echo "$A$B" "$PWD"`}, Stdout: "ab /\n"})
		fail := p.script(jujutest.ExecScript{Args: []string{"sh", "-c", "echo out; echo one >&2; echo two >&2; exit 3"}, Stdout: "out\n", Stderr: "one\ntwo\n", ExitCode: 3})

		status := p.hook(func(ctx context.Context, h *juju.Hook) error {
			out, err := p.web.Exec(ctx, h, workload.Command{Args: cat, Stdin: []byte(large)})
			assert.NoError(t, err)
			assert.True(t, out == workload.Output{Stdout: large})
			_, err = p.web.Exec(ctx, h, workload.Command{Args: deaf, Stdin: []byte(large)})
			assert.NoError(t, err)
			out, err = p.web.Exec(ctx, h, workload.Command{Args: env, Service: "web", Environment: map[string]string{"B": "b"}, WorkingDir: "/"})
			assert.NoError(t, err)
			assert.Equal(t, "ab /\n", out.Stdout)

			_, err = p.web.Exec(ctx, h, workload.Command{Args: []string{"no-such-program"}})
			assert.ErrorContains(t, err, `cannot find executable "no-such-program"`)
			_, err = p.web.Exec(ctx, h, workload.Command{Args: deaf, Service: "db"})
			assert.ErrorContains(t, err, `context service "db" not found`)

			out, err = p.web.Exec(ctx, h, workload.Command{Args: fail})
			assert.Equal(t, workload.Output{Stdout: "out\n", Stderr: "one\ntwo\n"}, out)
			exit, _ := errors.AsType[*workload.ExitError](err)
			assert.Equal(t, &workload.ExitError{Program: "sh", Code: 3, Stderr: "one\ntwo\n"}, exit)
			return err
		})
		assert.Equal(t, "blocked: container web: sh exited with status 3: two", status)
	})
}

func TestNoticesAreReadByKey(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.notify("example.com/backup", "path", "/tmp/1")
		p.notify("example.com/other", "a", "b")
		p.do(func(ctx context.Context, h *juju.Hook) {
			all, err := p.web.Notices(ctx, h)
			assert.NoError(t, err)
			assert.Len(t, all, 2)
			some, err := p.web.Notices(ctx, h, "example.com/backup")
			if assert.NoError(t, err) && assert.Len(t, some, 1) {
				assert.NotZero(t, some[0].Last)
				assert.Equal(t, workload.Notice{Key: "example.com/backup", Data: map[string]string{"path": "/tmp/1"}, Occurrences: 1, Last: some[0].Last}, some[0])
			}
		})
	})
}

func TestAContainerThatIsDownIsNeverTakenForAnEmptyOne(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.state.Containers = nil
		if p.daemon != nil {
			p.daemon.Stop()
		}
		status := p.hook(func(ctx context.Context, h *juju.Hook) error {
			assert.ErrorIs(t, p.web.Push(ctx, h, "/file", workload.File{Absent: true}), workload.ErrNotReady)
			_, err := p.web.Pull(ctx, h, "/file")
			assert.ErrorIs(t, err, workload.ErrNotReady)
			assert.NotErrorIs(t, err, fs.ErrNotExist)
			return err
		})
		assert.Equal(t, "waiting: waiting for container web", status)
	})
}
