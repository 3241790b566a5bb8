package query_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/query"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may choose another
		panic(err)
	}
	m.Run()
}

func application(status string, units ...string) query.Scope {
	var list query.List
	for _, unit := range units {
		list = append(list, query.Scope{"workload-status": query.String(unit)})
	}
	return query.Scope{"status": query.String(status), "exposed": query.Bool(false), "units": list}
}

func TestQueries(t *testing.T) {
	t.Parallel()
	const allActive = `forEach(units, u => u.workload-status == "active")`
	for name, c := range map[string]struct {
		text  string
		scope query.Scope
		want  bool
	}{
		"equal strings match":           {`status=="active"`, application("active"), true},
		"other strings do not":          {`status=="active"`, application("blocked"), false},
		"single quotes work":            {`status != 'active'`, application("blocked"), true},
		"and binds tighter than or":     {`status=="a" || status=="b" && exposed`, application("a"), true},
		"parentheses group":             {`(status=="a" || status=="b") && exposed`, application("a"), false},
		"numbers compare as numbers":    {`len(units) < 10`, application("", "a", "b"), true},
		"forEach needs every unit":      {allActive, application("", "active", "waiting"), false},
		"forEach passes with all units": {allActive, application("", "active", "active"), true},
		"forEach needs a unit":          {allActive, application(""), false},
		"prefixes and suffixes":         {`startsWith(status, "ac") && endsWith(status, "ve")`, application("active"), true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q, err := query.Parse(c.text, application("", ""))
			require.NoError(t, err)
			assert.Equal(t, c.want, q(c.scope))
		})
	}
}

func TestMistakesAreNamedBeforeAnyWait(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`staus=="active"`:                 "staus is not one of exposed, status, units",
		`status==active`:                  "a string needs quotes",
		`status=="active`:                 "a string is not closed",
		`status="active"`:                 "expected a condition, got a string",
		`len(units)=="1"`:                 "expected a number, got a string",
		`units==1`:                        "use len or forEach",
		`forEach(units, u => u.life=="")`: "u.life is not one of",
		`print(status)`:                   "function print is not one of",
		`(exposed`:                        "expected ), got end of query",
		``:                                "unexpected end of query",
	} {
		_, err := query.Parse(text, application("", ""))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnyQueryThatParsesCanBeEvaluated(t *testing.T) {
	t.Parallel()
	words := strings.Fields(`status units exposed u u.workload-status "a" " 1 true ( ) , => == < && || len( forEach( startsWith(`)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 9).Draw(t, "words"), " ")
		assert.NotPanics(t, func() {
			if q, err := query.Parse(text, application("", "")); err == nil {
				q(application("a"))
				q(application("a", "b", "c"))
			}
		})
	})
}
