package workload_test

import (
	"context"
	"os/user"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/workload"
	"github.com/gateway-tls/gateway-tls/lib/workload/plan"
)

type (
	services = map[string]workload.Service
	checks   = map[string]workload.Check
	files    = map[string]workload.File
	targets  = map[string]workload.LogTarget
)

func TestAFileRestartsOnlyTheServicesThatItConcerns(t *testing.T) {
	onBoth(t, func(_ *testing.T, p *pod) {
		spec := workload.Spec{Services: services{"web": p.service("web"), "worker": p.service("worker")}, Files: files{}}
		p.settle(spec)
		p.started("web", "worker")

		spec.Files[p.path("web.conf")] = workload.File{Content: []byte("a"), Restart: []string{"web"}}
		p.settle(spec)
		spec.Files[p.path("motd")] = workload.File{Content: []byte("a"), NoRestart: true}
		p.settle(spec)
		p.started("web", "worker", "web")

		spec.Files[p.path("shared.conf")] = workload.File{Content: []byte("a")}
		p.settle(spec)
		p.started("web", "worker", "web", "web", "worker")
	})
}

func TestAServiceThatCannotStartHasNoOtherRestartedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		spec := workload.Spec{Services: services{"web": p.service("web"), "worker": {Command: []string{"/no/such/program"}}}}
		var starts []string
		for _, content := range []string{"a", "b"} {
			spec.Files = files{p.path("shared.conf"): {Content: []byte(content)}}
			for range 2 {
				_, status := p.ensure(spec)
				assert.Regexp(t, "^blocked: .*/no/such/program", status)
			}
			starts = append(starts, "web")
			p.started(starts...)
		}
	})
}

func TestOwnersReachFilesServicesAndCommands(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		self, err := user.Current()
		require.NoError(t, err)
		group, err := user.LookupGroupId(self.Gid)
		require.NoError(t, err)
		p.settle(workload.Spec{
			Services: services{"web": {Command: []string{"sleep", "3600"}, User: self.Username, Group: group.Name, Stopped: true}},
			Files:    files{p.path("file"): {User: self.Username, Group: group.Name}},
		})
		web := read(p, p.web.Plan).Services["web"]
		assert.Equal(t, []string{self.Username, group.Name}, []string{web.User, web.Group})
		id := p.script(jujutest.ExecScript{Args: []string{"id", "-gn"}, Stdout: group.Name + "\n"})
		p.do(func(ctx context.Context, h *juju.Hook) {
			infos, err := p.web.List(ctx, h, p.path("file"))
			require.NoError(t, err)
			assert.Equal(t, []string{self.Username, group.Name}, []string{infos[0].User, infos[0].Group})
			out, err := p.web.Exec(ctx, h, workload.Command{Args: id, User: self.Username, Group: group.Name})
			assert.NoError(t, err)
			assert.Equal(t, group.Name+"\n", out.Stdout)
		})
	})
}

func TestAllThatASpecSaysReachesThePlan(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		environment := map[string]string{"NUMBER": "007", "NO": "no", "EMPTY": "", "LINES": "a\n  b\n", "MARKS": `#{[: "'\`}
		p.settle(workload.Spec{
			Services: services{"db": {Command: []string{"sleep", "3600"}, Stopped: true}, "web": {
				Command: []string{"sleep", "3600"}, Environment: environment, After: []string{"db"}, KillDelay: time.Minute, Stopped: true,
				OnCheckFailure: map[string]workload.Action{"live": workload.Restart},
			}},
			Checks: checks{
				"live": {URL: "http://127.0.0.1:1/", Level: workload.LevelAlive, Period: time.Hour, Timeout: time.Minute, Threshold: 5},
				"deep": {Exec: &workload.Command{Args: []string{"test", "a b"}, Service: "web"}, Period: 2 * time.Hour},
			},
		})
		got := read(p, p.web.Plan)
		web := got.Services["web"]
		web.Description = ""
		assert.Equal(t, plan.Service{
			Override: "replace", Command: "sleep 3600", Startup: "disabled", Environment: environment,
			After: []string{"db"}, KillDelay: time.Minute, OnCheckFailure: map[string]string{"live": "restart"},
		}, web)
		assert.Equal(t, map[string]plan.Check{
			"live": {
				Override: "replace", Level: "alive", Period: time.Hour + 1, Timeout: time.Minute, Threshold: 5,
				HTTP: plan.HTTPCheck{URL: "http://127.0.0.1:1/"},
			},
			"deep": {
				Override: "replace", Period: 2*time.Hour + 1, Timeout: 3 * time.Second, Threshold: 3,
				Exec: plan.ExecCheck{Command: "test 'a b'", ServiceContext: "web"},
			},
		}, got.Checks)
	})
}

func TestTextReachesAVariableUnchangedOrIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		for _, text := range []string{" a\nb", "\ta", "a \n b\n\n", "a\r\nb", "null", "~", "1e3", "0x10", "<<", "a\u2028b", "\xff", "2001-01-01"} {
			p.settle(workload.Spec{Services: services{"web": {Command: []string{"sleep", text}, Environment: map[string]string{"A": text}, Stopped: true}}})
			assert.Equal(t, text, read(p, p.web.Plan).Services["web"].Environment["A"])
		}
		for _, text := range []string{"\na", "\ta\nb"} {
			_, status := p.ensure(workload.Spec{Services: services{"web": {Command: []string{"sleep"}, Environment: map[string]string{"A": text}}}})
			assert.Regexp(t, "^blocked: .*the value of A .* trim it", status)
		}
	})
}

func TestMergingKeepsTheImagesServiceAndForgetsWhatTheCharmDropped(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.image(`services: {web: {override: replace, description: "The\nserver", command: sleep 3600, backoff-factor: 1.5, environment: {A: image, B: image}}}`)
		p.settle(workload.Spec{Services: services{"web": {Merge: true, Environment: map[string]string{"B": "charm", "C": "charm"}}}})
		web := read(p, p.web.Plan).Services["web"]
		assert.Equal(t, "sleep 3600", web.Command)
		assert.Equal(t, 1.5, web.BackoffFactor)
		assert.Equal(t, map[string]string{"A": "image", "B": "charm", "C": "charm"}, web.Environment)

		p.settle(workload.Spec{Services: services{"web": {Command: []string{"sleep", "3601"}, Stopped: true}}})
		assert.Empty(t, read(p, p.web.Plan).Services["web"].Environment)

		p.settle(workload.Spec{Services: services{"web": {Merge: true}}})
		assert.Equal(t, map[string]string{"A": "image", "B": "image"}, read(p, p.web.Plan).Services["web"].Environment)
		assert.Equal(t, map[string]workload.ServiceStatus{"web": workload.ServiceActive}, read(p, p.web.Services))
	})
}

func TestAServiceInBackOffBlocksUntilItIsFixed(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.image(`services: {web: {override: replace, command: sleep 3600, backoff-delay: 1h, backoff-limit: 1h}}`)
		web := p.service("web")
		web.Merge = true
		spec := workload.Spec{Services: services{"web": web}}
		p.settle(spec)

		p.crash("web")
		outcome, status := p.ensure(spec)
		assert.Equal(t, workload.Unchanged, outcome)
		assert.Equal(t, "blocked: container web: service web keeps exiting; see pebble logs there", status)
		assert.WithinDuration(t, p.state.Now.Add(time.Minute), p.state.Secret("alarm-0").Expires, time.Second)

		web.Stopped = true
		p.settle(workload.Spec{Services: services{"web": web}})
		assert.Equal(t, workload.ServiceInactive, read(p, p.web.Services)["web"])
		assert.Zero(t, p.state.Secret("alarm-0"))
	})
}

func TestAFailingCheckShowsInTheStatusUntilItIsDropped(t *testing.T) {
	for level, want := range map[workload.CheckLevel]string{
		workload.LevelAlive: "blocked: container web: check ours is failing; see pebble checks there",
		workload.LevelReady: "waiting: container web: waiting for check ours to pass",
	} {
		t.Run(string(level), func(t *testing.T) {
			onBoth(t, func(t *testing.T, p *pod) {
				p.image(`checks: {theirs: {override: replace, level: alive, period: 1h, tcp: {port: 1}}}`)
				theirs := read(p, p.web.Plan).Checks["theirs"]
				spec := workload.Spec{Checks: checks{"ours": p.check("ours", level)}}
				p.settle(spec)

				p.fail("ours")
				_, status := p.ensure(spec)
				assert.Equal(t, want, status)

				p.settle(workload.Spec{})
				assert.Equal(t, map[string]workload.CheckStatus{"ours": workload.CheckInactive, "theirs": workload.CheckUp}, read(p, p.web.Checks))
				now := read(p, p.web.Plan).Checks
				assert.Empty(t, now["ours"].Level)
				assert.Equal(t, theirs, now["theirs"])

				// A new pod would lack the check, so this one must not accept it.
				web := workload.Service{Command: []string{"sleep"}, Stopped: true, OnCheckFailure: map[string]workload.Action{"ours": workload.Restart}}
				_, status = p.ensure(workload.Spec{Services: services{"web": web}})
				assert.Contains(t, status, `acts on check "ours"`)
			})
		})
	}
}

func TestALogTargetThatIsDroppedGetsNothingMore(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		p.image(`log-targets: {theirs: {override: replace, type: loki, location: "http://127.0.0.1:1/", services: [all]}}`)
		labels := map[string]string{"unit": "app/0"}
		p.settle(workload.Spec{LogTargets: targets{"loki/0": {URL: "http://127.0.0.1:1/0", Labels: labels}, "loki/1": {URL: "http://127.0.0.1:1/1"}}})
		p.settle(workload.Spec{LogTargets: targets{"loki/0": {URL: "http://127.0.0.1:1/0", Labels: labels}}})
		assert.Equal(t, map[string]plan.LogTarget{
			"theirs":       {Override: "replace", Type: "loki", Location: "http://127.0.0.1:1/", Services: []string{"all"}},
			"charm-loki/0": {Override: "replace", Type: "loki", Location: "http://127.0.0.1:1/0", Services: []string{"all"}, Labels: labels},
			"charm-loki/1": {Override: "replace", Type: "loki", Location: "http://127.0.0.1:1/1", Services: []string{"-all"}},
		}, read(p, p.web.Plan).LogTargets)
	})
}

func TestASpecThatDoesNotFitTheImageBlocks(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		sleep := []string{"sleep", "3600"}
		for _, c := range []struct {
			want string
			spec workload.Spec
		}{
			{`the image has no such service`, workload.Spec{Services: services{"web": {Merge: true}}}},
			{`acts on check "up"`, workload.Spec{Services: services{"web": {Command: sleep, OnCheckFailure: map[string]workload.Action{"up": workload.Restart}}}}},
			{`starts after "db"`, workload.Spec{Services: services{"web": {Command: sleep, After: []string{"db"}}}}},
			{`unknown service "db"`, workload.Spec{LogTargets: targets{"loki": {URL: "http://127.0.0.1:1/", Services: []string{"db"}}}}},
			{`non-existent service "db"`, workload.Spec{Checks: checks{"up": {Exec: &workload.Command{Args: sleep, Service: "db"}}}}},
			{`cannot start web: .*/no/such/program`, workload.Spec{Services: services{"web": {Command: []string{"/no/such/program"}}}}},
		} {
			outcome, status := p.ensure(c.spec)
			assert.Equal(t, workload.NotReady, outcome)
			assert.Regexp(t, "^blocked: container web: .*"+c.want, status)
		}
		assert.Equal(t, workload.ServiceInactive, read(p, p.web.Services)["web"])
	})
}

func TestAServiceIsRestartedAndSignalledOnDemand(t *testing.T) {
	onBoth(t, func(t *testing.T, p *pod) {
		spare := p.service("spare")
		spare.Stopped = true
		p.settle(workload.Spec{Services: services{"web": p.service("web"), "spare": spare}})
		p.started("web")
		p.do(func(ctx context.Context, h *juju.Hook) {
			assert.NoError(t, p.web.Restart(ctx, h, "web"))
			assert.ErrorContains(t, p.web.Restart(ctx, h, "db"), `service "db" does not exist`)
			assert.NoError(t, p.web.Signal(ctx, h, "web", "SIGCONT"))
			assert.ErrorContains(t, p.web.Signal(ctx, h, "web", "hup"), "invalid signal name")
			assert.ErrorContains(t, p.web.Signal(ctx, h, "spare", "SIGHUP"), "not running")
		})
		p.started("web", "web")
		require.Equal(t, map[string]workload.ServiceStatus{"web": workload.ServiceActive, "spare": workload.ServiceInactive}, read(p, p.web.Services))
	})
}
