package jujutest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/hooktool"
)

func TestHookTools(t *testing.T) {
	t.Parallel()
	const leader, follower = "web/0", "web/1"
	for name, c := range map[string]struct{ unit, script string }{
		"flags are parsed as Juju parses them": {leader, `
			config-get title --format json => "a\u003cb"
			is-leader x => exit 2: unrecognized args: ["x"]
			is-leader --bogus => exit 2: option provided but not defined: --bogus
			is-leader --format => exit 2: option needs an argument: --format
			goal-state --format=smart => exit 2: invalid value "smart" for option --format: unknown format "smart"
			relation-list -r1 --app=false => db/0
			relation-list --relation=anything:1 --app => db
			juju-log -- --not-a-flag
			no-such-tool => cannot run no-such-tool: executable file not found in $PATH
			juju-log ` + strings.Repeat("x", 128<<10) + ` => cannot run juju-log: argument list too long`},
		"config omits options without a value": {leader, `
			config-get --format=json => {"port":80,"title":"a\u003cb"}
			config-get -a --format=json => {"port":80,"title":"a\u003cb","token":null}
			config-get => port: 80\ntitle: a<b
			config-get token --format=json => null
			config-get nonsense
			config-get port --all => exit 2: cannot use argument --all together with key "port"`},
		"the leader sets application status": {leader, `
			is-leader => True
			status-set --application active fine
			status-get --application --format=json => {"application-status":{"status":"active","units":{"web/0":{"status":"unknown"},"web/1":{"status":"unknown"}}}}
			status-set error => exit 2: invalid status "error", expected one of [maintenance blocked waiting active]`},
		"a follower is refused the application's things": {follower, `
			is-leader --format=json => false
			status-set --application active => exit 1: this unit is not the leader
			status-get --application => exit 1: finding application status: this unit is not the leader
			relation-set -r 1 --app a=b => exit 1: cannot write relation settings
			relation-get -r 1 --app - web => exit 1: permission denied
			relation-get -r 0 --app --format=json - web => {}
			leader-set a=b => exit 1: cannot write leadership settings: cannot write settings: not the leader
			secret-add key=v => exit 1: this unit is not the leader`},
		"leader settings are written at once": {leader, `
			leader-set a=1 b=2
			leader-set b=
			leader-get --format=json => {"a":"1"}`},
		"unit status is cached at first read": {leader, `
			status-set blocked why
			status-get --include-data --format=json => {"message":"why","status":"blocked","status-data":{}}
			status-set active
			status-get => blocked`},
		"relations are found by id": {leader, `
			relation-ids db --format=json => ["db:1"]
			relation-ids undeclared --format=json => []
			relation-ids => exit 2: no endpoint name specified
			relation-list -r 0 => web/1
			relation-list => exit 2: no relation id specified
			relation-list -r 7 => exit 2: invalid value "7" for option -r: relation not found
			relation-list -r db => exit 2: invalid value "db" for option -r: invalid relation id`},
		"relation-get needs a target that it may read": {leader, `
			relation-get -r 1 ingress-address db/0 => 127.0.0.1
			relation-get -r 1 --format=json absent db/0 => null
			relation-get -r 1 --format=json --app - db/0 => {}
			relation-get -r 1 - db => exit 2: expected unit name, got application name "db"
			relation-get -r 1 => exit 2: no unit or application specified
			relation-get -r 1 - web/1 => exit 1: permission denied
			relation-get -r 0 egress-subnets web/1 => 127.0.0.1/32`},
		"relation-set merges, and empty or null deletes": {leader, `
			relation-set -r 1 --app a=1 b=2 c=3
			relation-set -r 1 --app --file - a= d=argument < {"b": null, "d": "file"}
			relation-get -r 1 --app --format=json - web => {"c":"3","d":"argument"}
			relation-set -r 1 novalue => exit 2: expected "key=value", got "novalue"
			relation-set -r 1 --file - < {"a": {"b": 1}} => exit 1: yaml: unmarshal errors:\n  line 1: cannot unmarshal !!map into string
			relation-set -r 1 --file - < {"a": "\ud83d\ude00"} => exit 1: yaml: found invalid Unicode character escape code`},
		"unit state keeps empty values and has limits": {leader, `
			state-get --format=json => null
			state-get k --format=json => ""
			state-get k --strict => exit 1: "k" not found
			state-set k= other=1
			state-delete other
			state-delete absent
			state-get --format=json => {"k":""}
			state-set ` + strings.Repeat("k", 257) + `=v => exit 1: max allowed key length (256) exceeded
			state-set k=` + strings.Repeat("v", 65537) + ` => exit 1: max allowed value length (65536) exceeded`},
		"pending ports are listed": {leader, `
			opened-ports --format=json => []
			open-port 443
			open-port 80/TCP --endpoints db,ring
			open-port 443/tcp
			opened-ports --endpoints => 80/tcp (db, ring)\n443/tcp (*)
			close-port 80
			opened-ports --format=json => ["443/tcp"]
			open-port 1-9 => exit 1: port ranges are not supported for k8s applications, please specify a single port
			open-port 70000 => exit 2: port range bounds must be between 1 and 65535, got 70000-70000`},
		"network-get gives a bare value for one selector": {leader, `
			network-get db --bind-address => 127.0.0.1
			network-get db --ingress-address --egress-subnets --format=json => {"egress-subnets":["127.0.0.1/32"],"ingress-address":"127.0.0.1"}
			network-get x => exit 1: no network config found for binding "x"`},
		"what the unit lacks is refused": {leader, `
			storage-list --format=json => []
			storage-get => exit 2: no storage instance specified
			resource-get image => exit 1: could not download resource: resource#web/image not found
			credential-get => exit 1: cannot access cloud credentials: permission denied
			juju-reboot => exit 1: juju-reboot is not supported on Kubernetes
			application-version-set => exit 2: no version specified
			juju-log => exit 2: no message specified
			action-get => exit 1: not running an action
			action-set a=b => exit 1: not running an action
			action-fail => exit 1: not running an action
			action-log hello => exit 1: not running an action`},
		"goal-state lists units, and relations by endpoint": {leader, strings.ReplaceAll(`
			goal-state --format=json => {"units":{"web/0":{"status":"unknown",T},"web/1":{"status":"unknown",T}},"relations":{"db":{"db":{"status":"joined",T},"db/0":{"status":"unknown",T}}}}`,
			"T", `"since":"2030-01-01 00:00:00Z"`)},
		"secret arguments are checked": {leader, `
			secret-ids --format=json => null
			secret-add => exit 2: missing secret value or filename
			secret-add ca=x => exit 2: key "ca" not valid
			secret-add tls.key=x => exit 2: key "tls.key" not valid
			secret-add key= => exit 2: key value "key=" not valid
			secret-add key=v --rotate often => exit 2: rotate policy "often" not valid
			secret-add key=v --expire -1h => exit 2: negative expire duration "-1h" not valid
			secret-get => exit 2: require either a secret URI or label
			secret-get x => exit 2: secret URI "x" not valid
			secret-get --label l --peek --refresh => exit 2: specify one of --peek or --refresh but not both
			secret-get --label l => exit 1: consumer label "l" not found
			secret-get 00000000000000000000 => exit 1: secret "secret:00000000000000000000" not found
			secret-info-get --label l => exit 1: secret "l" not found
			secret-info-get 00000000000000000000 --label l => exit 2: specify either a secret URI or label but not both
			secret-grant 00000000000000000000 -r 1 => exit 1: secret "00000000000000000000" not found
			secret-revoke 00000000000000000000 => exit 2: missing relation or application or unit`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			related(t).script(c.unit, c.script)
		})
	}
}

func TestEveryToolHasAnExecutable(t *testing.T) {
	t.Parallel()
	assert.Equal(t, jujutest.ToolNames(), hooktool.Names())
}

func TestOlderJujuLacksNewerTools(t *testing.T) {
	t.Parallel()
	f := newFixture(t, jujutest.Options{JujuVersion: "3.4.3"}, jujutest.ModelConfig{}).relate()
	assert.Contains(t, f.run("web/0", "relation-model-get -r 1"), "executable file not found")
	f = related(t)
	assert.Equal(t, "uuid: "+f.m.UUID(), f.run("web/0", "relation-model-get -r 1"))
}

func TestOutputGoesToAFileInTheCharmDirectory(t *testing.T) {
	t.Parallel()
	require.NoError(t, related(t).exec("web/0", func(sh shell) {
		sh.script("config-get port -o out")
		text, err := os.ReadFile(filepath.Join(sh.Getenv("JUJU_CHARM_DIR"), "out"))
		assert.NoError(t, err)
		assert.Equal(t, "80\n", string(text))
	}))
}

func TestRelationHooksPrefixTheirLogAndSupplyDefaults(t *testing.T) {
	t.Parallel()
	f := related(t)
	f.during("web/0 db-relation-changed", func(sh shell) {
		sh.script("relation-get a => 1\nrelation-ids => db:1\njuju-log -l loud two words")
	})
	f.run("db/0", "relation-set -r 1 a=1")
	f.settle()
	var lines []string
	for _, e := range f.m.Log(0) {
		if e.Module == "unit.web/0.juju-log" {
			lines = append(lines, e.Level+" "+e.Message)
		}
	}
	assert.Equal(t, []string{`WARNING Specified log level of "loud" is not valid`, "INFO db:1: two words"}, lines)
	assert.Len(t, f.m.Log(len(f.m.Log(0))-1), 1)
}

func TestRemoteUnitDataIsCachedUntilItsChangedHook(t *testing.T) {
	t.Parallel()
	f := related(t)
	f.script("web/0", "relation-get -r 1 a db/0")
	f.run("db/0", "relation-set -r 1 a=new", "relation-set -r 1 --app a=new")
	f.script("web/0", "relation-get -r 1 a db/0\nrelation-get -r 1 --app a db => new")
	f.settle()
	f.script("web/0", "relation-get -r 1 a db/0 => new")
}

func TestActions(t *testing.T) {
	t.Parallel()
	f := related(t)
	u := f.unit("web/leader")
	f.during("web/0 greet", func(sh shell) {
		sh.script(`
			action-get --format=json => {"name":"Ada","times":1}
			action-get name.deeper --format=json => null
			action-set a=1 a.b=2 a.c=3
			action-set a.stdout=x => exit 2: cannot set reserved action key "stdout"
			action-log half way
			state-set kept=yes
			action-fail no`)
		assert.Contains(t, sh.call("action-set Bad=1"), `exit 2: key "Bad" must start and end with lowercase alphanumeric`)
		assert.Equal(t, "actions/greet", sh.Getenv("JUJU_DISPATCH_PATH"))
	})

	record, err := u.Fire(t.Context(), jujutest.Action("greet", map[string]any{"name": "Ada"}))
	assert.ErrorIs(t, err, jujutest.ErrFailed)
	assert.Equal(t, "no", record.Failure)
	assert.Equal(t, map[string]any{"a": map[string]any{"b": "2", "c": "3"}}, record.Results)
	assert.Equal(t, []string{"half way"}, record.Progress)
	assert.Equal(t, "yes", u.Info().State["kept"], "a failed action that exits 0 commits")
	assert.Equal(t, "idle", u.Info().Agent.Name, "and leaves the unit well")

	for want, params := range map[string]map[string]any{
		"missing property 'name'":       nil,
		"got string, want integer":      {"name": "Ada", "times": "two"},
		"additional properties 'bogus'": {"name": "Ada", "bogus": 1},
	} {
		_, err = u.Fire(t.Context(), jujutest.Action("greet", params))
		assert.ErrorIs(t, err, errors.NotValid)
		assert.ErrorContains(t, err, want)
	}
	_, err = u.Fire(t.Context(), jujutest.Action("wave", nil))
	assert.EqualError(t, err, `action "wave" not defined on unit "web/0"`)
}
