package juju_test

import (
	"context"
	stderrors "errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestWhatTheCharmReturnsDecidesTheHook(t *testing.T) {
	t.Parallel()
	bug, blocked := errors.New("bug"), juju.Blocked("fix it")
	wrap := func(err error) error { return fmt.Errorf("outer: %w", err) }
	const waiting = "waiting: cannot read the configuration: config-get: " + outage + "; will try again"
	for name, c := range map[string]struct {
		// returned is given the error of a failed read.
		returned func(read error) error
		// status is empty for a hook that fails.
		status string
		wakes  bool
	}{
		"a status is reported":              {returned: func(error) error { return blocked }, status: "blocked: fix it"},
		"so is a wrapped one":               {returned: func(error) error { return wrap(blocked) }, status: "blocked: fix it"},
		"a failed read waits and wakes":     {returned: func(read error) error { return read }, status: waiting, wakes: true},
		"joined causes are each heard":      {returned: func(read error) error { return stderrors.Join(read, blocked) }, status: "blocked: fix it", wakes: true},
		"even inside a wrapper":             {returned: func(read error) error { return wrap(stderrors.Join(read, blocked)) }, status: "blocked: fix it", wakes: true},
		"anything else fails":               {returned: func(error) error { return bug }},
		"a status does not hide a bug":      {returned: func(error) error { return stderrors.Join(blocked, bug) }},
		"nor does a wrapper or failed read": {returned: func(read error) error { return wrap(stderrors.Join(read, bug)) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, err := blog(func(ctx context.Context, h *juju.Hook) error {
				check(h.SaveState(ctx, "ran", true))
				return c.returned(h.Config(ctx, new(options)))
			}).Run(t.Context(), jujutest.State{Now: noon}, configChanged, jujutest.FailCall("config-get", outage))
			if c.status == "" {
				assert.ErrorIs(t, err, bug)
				assert.Empty(t, out.Record.Writes)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.status, out.Status.String())
			assert.Contains(t, out.UnitState, "ran")
			assert.Equal(t, c.wakes, out.Secret("alarm-0").Expires.Equal(noon.Add(31*time.Second)))
		})
	}
}

func TestAnyFailedReadIsSurvivedAndAnyRefusedWriteIsRetried(t *testing.T) {
	t.Parallel()
	charm := blog(func(ctx context.Context, h *juju.Hook) error {
		h.WakeLeaderAt(noon.Add(time.Hour))
		h.ReportApp(juju.Active(""))
		relations, err := h.Relations(ctx, "db")
		if err != nil {
			return err
		}
		return stderrors.Join(
			relations[0].SetAppData(ctx, juju.Databag{"k": "v"}), relations[0].GrantSecret(ctx, login),
			h.SetSecret(ctx, login, password("new")), h.SaveState(ctx, "k", 1), h.SetPorts(ctx, juju.Port{Number: 80}),
		)
	})
	for i, tool := range tools(must(charm.Run(t.Context(), sharing(), configChanged)).Record) {
		out, err := charm.Run(t.Context(), sharing(), configChanged, jujutest.FailCallAt(i+1, outage))
		if slices.Contains(out.Record.Calls[i].Args, "--format=json") {
			assert.NoError(t, err, tool)
		} else {
			assert.ErrorContains(t, err, outage, tool)
			assert.Empty(t, out.Record.Writes, tool)
		}
	}
}

func TestAnAnswerThatIsNotJSONIsNeverQuoted(t *testing.T) {
	t.Parallel()
	agent := newScripted(t, "update-status")
	agent.answers["secret-get"] = "password: hunter2"
	agent.run(t, func(ctx context.Context, h *juju.Hook) {
		_, err := h.Secret(ctx, login)
		assert.EqualError(t, err, "cannot read secret login: Juju's answer is not the JSON expected")
	})
}

func TestRefusalsAreClassifiedByJujusWords(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]errors.ConstError{
		`consumer label "login" not found`:                        errors.NotFound,
		`secret "backend" not found`:                              errors.NotFound,
		`invalid value "7" for option -r: relation not found`:     errors.NotFound,
		`permission denied (unauthorized access)`:                 errors.Forbidden,
		`finding application status: this unit is not the leader`: errors.Forbidden,
		`secret URI "a \"b\" not found" not valid`:                errors.NotValid,
		`base64 encoded secret content too large: 1000004 bytes`:  errors.NotValid,
		`secret with label "permission denied" already exists`:    errors.AlreadyExists,
		`cannot get secret: secret backend "vault" not found`:     "",
		outage: "",
	} {
		for _, kind := range []errors.ConstError{errors.NotFound, errors.Forbidden, errors.NotValid, errors.AlreadyExists} {
			assert.Equal(t, kind == want, errors.Is(&juju.ToolError{Message: message}, kind), "%s is %s", message, kind)
		}
	}
}
