package stories

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// ownedKinds is every kind of object that gateway-tls makes.
const ownedKinds = "secrets," +
	"gateways.networking.istio.io,virtualservices.networking.istio.io,envoyfilters.networking.istio.io," +
	"gateways.gateway.networking.k8s.io,httproutes.gateway.networking.k8s.io,referencegrants.gateway.networking.k8s.io"

// story is one running script. The package comment describes its commands.
type story struct {
	platform *platform
	t        testing.TB
	model    *jujucli.Model
	site     rig.Site
	// trusted holds the CA of each provider that a client has needed.
	trusted map[string]string
}

type storyKey struct{}

type command func(s *story, ctx context.Context, ts *testscript.TestScript, args []string) error

func commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"juju":         bind(1, (*story).juju),
		"kubectl":      bind(1, (*story).kubectl),
		"await":        bind(2, (*story).await),
		"eventually":   bind(2, (*story).eventually),
		"capture":      bind(1, (*story).capture),
		"objects":      bind(0, (*story).objects),
		"private-keys": bind(0, (*story).privateKeys),
		"ca-of":        bind(1, (*story).caOf),
		"handshake":    bind(3, (*story).handshake),
		"issue":        bind(2, (*story).issue),
		"backend":      bind(2, (*story).backend),
		"gateway":      bind(1, (*story).gateway),
		"fetch":        bind(2, (*story).fetch),
	}
}

// bind makes a testscript command of one that takes at least minArgs. Only a
// program's exit status may be negated, so that "!" cannot hide a timeout.
func bind(minArgs int, run command) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if len(args) < minArgs {
			ts.Fatalf("want at least %d arguments", minArgs)
		}
		s := ts.Value(storyKey{}).(*story)
		ctx, cancel := context.WithTimeout(s.platform.ctx, s.platform.patience)
		defer cancel()
		err := run(s, ctx, ts, args)
		var exit *exec.ExitError
		switch {
		case !negated || ctx.Err() != nil:
			ts.Check(err)
		case !errors.As(err, &exit):
			ts.Fatalf("want a failing exit status, got %v", err)
		}
	}
}

func (s *story) juju(ctx context.Context, ts *testscript.TestScript, args []string) error {
	if args[0] == "deploy" && slices.Contains([]string{ts.Getenv("GATEWAY_TLS"), ts.Getenv("TLS_ISSUER"), ts.Getenv("ISTIO_CA")}, args[1]) {
		args = append(args, "--config", "api-timeout="+rig.APITimeout)
	}
	return runIn(ts, s.model.Command(ctx, args...))
}

func (s *story) kubectl(ctx context.Context, ts *testscript.TestScript, args []string) error {
	return runIn(ts, s.kubectlCommand(ctx, args...))
}

func runIn(ts *testscript.TestScript, cmd *exec.Cmd) error {
	cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), ts.Stdout(), ts.Stderr()
	return cmd.Run()
}

func (s *story) kubectlCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.platform.kubectl, append([]string{"--namespace", s.model.Name}, args...)...)
	cmd.Env = s.platform.kubectlEnv
	return cmd
}

func (s *story) kubectlOutput(ctx context.Context, args ...string) (string, error) {
	return rig.Output(s.kubectlCommand(ctx, args...))
}

func (s *story) await(ctx context.Context, ts *testscript.TestScript, args []string) error {
	app, detail := args[0], strings.Join(args[2:], " ")
	var condition jujucli.Condition
	switch args[1] {
	case "gone":
		condition = jujucli.Gone(app)
	case "units":
		n, err := strconv.Atoi(detail)
		if err != nil {
			return err
		}
		condition = jujucli.HasUnits(app, n)
	default:
		condition = jujucli.Reports(app, args[1], regexp.MustCompile(detail))
	}
	conditions := []jujucli.Condition{condition}
	if accept := s.platform.accept; accept != nil {
		conditions = slices.Insert(conditions, 0, func(jujucli.Status) error { return accept(ctx, s.model.Name) })
	}
	status, err := s.model.Await(ctx, conditions...)
	if err != nil {
		return err
	}
	return s.verifyActive(ctx, ts, status)
}

func (s *story) eventually(ctx context.Context, _ *testscript.TestScript, args []string) error {
	return awaitMatch(ctx, args[0], func(ctx context.Context) (string, error) { return s.kubectlOutput(ctx, args[1:]...) })
}

func awaitMatch(ctx context.Context, pattern string, read func(context.Context) (string, error)) error {
	want := regexp.MustCompile(pattern)
	return rig.Eventually(ctx, func(ctx context.Context) error {
		got, err := read(ctx)
		if err == nil && !want.MatchString(got) {
			return fmt.Errorf("%q does not match `%s`", got, want)
		}
		return err
	})
}

func (*story) capture(_ context.Context, ts *testscript.TestScript, args []string) error {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if value == "" {
		return errors.New("there is no output to capture")
	}
	ts.Setenv(args[0], value)
	return nil
}

// owned selects the objects of this model's gateway-tls.
func (s *story) owned() string {
	return "gateway-tls.github.io/app=gateway-tls,gateway-tls.github.io/model=" + s.model.Name
}

func (s *story) objects(ctx context.Context, ts *testscript.TestScript, _ []string) error {
	out, err := s.kubectlOutput(ctx, "get", ownedKinds, "--all-namespaces", "--selector", s.owned(), "--output", "name")
	fmt.Fprint(ts.Stdout(), strings.Join(slices.Sorted(strings.Lines(out)), ""))
	return err
}

func (s *story) privateKeys(ctx context.Context, ts *testscript.TestScript, _ []string) error {
	n, err := s.model.PrivateKeys(ctx, "gateway-tls")
	fmt.Fprintln(ts.Stdout(), n)
	return err
}

func (s *story) caOf(ctx context.Context, ts *testscript.TestScript, args []string) error {
	ca, err := s.model.Action(ctx, args[0], "get-ca-certificate", "ca-certificate")
	if err != nil {
		return err
	}
	return save(ts, args[0]+".pem", ca)
}

func (s *story) handshake(ctx context.Context, ts *testscript.TestScript, args []string) error {
	out, err := s.kubectlOutput(ctx, "get", "secret", args[0], "--output", "json")
	if err != nil {
		return err
	}
	var secret cluster.Secret
	if err := json.Unmarshal([]byte(out), &secret); err != nil {
		return err
	}
	leaf, err := secret.Handshake(ctx, args[1], []byte(ts.ReadFile(args[2])))
	if err != nil {
		return err
	}
	fmt.Fprintf(ts.Stdout(), "names: %s\nserial: %x\nkey: %x\n",
		pki.CertificateNames(leaf), leaf.SerialNumber, sha256.Sum256(leaf.RawSubjectPublicKeyInfo))
	return nil
}

func (s *story) issue(_ context.Context, ts *testscript.TestScript, args []string) error {
	name, year := args[0], pkitest.From(time.Now().Add(-time.Hour), 365*24*time.Hour)
	root := pkitest.Root(s.t, name+" root", year)
	pair := root.Intermediate(s.t, name+" intermediate", year).Issue(s.t, year, args[1:]...)
	return errors.Join(
		save(ts, name+".pem", root.Chain.PEM()),
		save(ts, name+".crt", pair.Chain[:2].PEM()),
		save(ts, name+".key", pkitest.KeyPEM(s.t, pair.Key)),
	)
}

func (s *story) backend(ctx context.Context, _ *testscript.TestScript, args []string) error {
	port, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	return s.platform.backend(ctx, s, args[0], port)
}

func (s *story) gateway(ctx context.Context, ts *testscript.TestScript, args []string) error {
	site, options, err := s.platform.gateway(ctx, s)
	if err != nil {
		return err
	}
	s.site = site
	file := "gateway-tls:\n"
	for _, option := range options {
		file += "  " + strings.Replace(option, "=", ": ", 1) + "\n"
	}
	return save(ts, args[0], file)
}

func (s *story) fetch(ctx context.Context, ts *testscript.TestScript, args []string) error {
	page, err := url.Parse(args[0])
	if err != nil {
		return err
	}
	site := s.site
	site.Host = page.Host
	target, ca := site.HTTP(page.Path), ""
	if page.Scheme == "https" {
		target, ca = site.HTTPS(page.Path), ts.ReadFile(args[len(args)-1])
	}
	return awaitMatch(ctx, args[1], func(ctx context.Context) (string, error) {
		answer, err := site.Fetch(ctx, target, []byte(ca))
		return answer.String(), err
	})
}

func save(ts *testscript.TestScript, name, content string) error {
	return os.WriteFile(ts.MkAbs(name), []byte(content), 0o600)
}
