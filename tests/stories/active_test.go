package stories

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// addGatewayPods stands in for Istio's gateway, under each selector and behind
// each Service that a story uses.
func (s *story) addGatewayPods(ctx context.Context) error {
	if s.platform.pod == nil {
		return nil
	}
	const service = "istio-ingressgateway-workload"
	for name, labels := range map[string]map[string]string{
		"proxy":       {"story": s.model.Name, "app": service},
		"usual-proxy": {"istio": "ingressgateway", "app": service},
		"front-proxy": {"story": s.model.Name, "app": "front"},
		"pilot-proxy": {"story": "pilot", "app": service},
	} {
		if err := s.platform.pod(ctx, s, name, labels); err != nil {
			return err
		}
	}
	return nil
}

var (
	certified = regexp.MustCompile(`(?:^|; )certificate for ([^;]+?)(?: and \d+ more)? from ([^,]+), valid until`)
	counted   = regexp.MustCompile(`(?:^|; )certificates for (\d+) hosts`)
)

// claim is a status's word that some names are certified by a source.
type claim struct{ names, source string }

// claims returns the certificates that a status names. If it only counts some,
// every name in the option hosts is added.
func (s *story) claims(ctx context.Context, message string) (claims []claim, err error) {
	for _, match := range certified.FindAllStringSubmatch(message, -1) {
		claims = append(claims, claim{match[1], match[2]})
	}
	count := counted.FindStringSubmatch(message)
	if count == nil {
		return claims, nil
	}
	option, err := s.model.Run(ctx, "config", "gateway-tls", "hosts")
	if err != nil {
		return nil, err
	}
	var hosts map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(option), &hosts); err != nil {
		return nil, err
	}
	if n, _ := strconv.Atoi(count[1]); n > len(hosts) {
		return nil, fmt.Errorf("%q counts more than the %d names in hosts", message, len(hosts))
	}
	for host := range hosts {
		source, err := s.model.Action(ctx, "gateway-tls", "show-certificate", "source", "host="+strings.Replace(host, "*", "any", 1))
		if err != nil {
			return nil, err
		}
		source, _, _ = strings.Cut(source, " ") // the relation follows
		claims = append(claims, claim{host, source})
	}
	return claims, nil
}

// verifyActive holds an active gateway-tls to its word.
func (s *story) verifyActive(ctx context.Context, ts *testscript.TestScript, status jujucli.Status) error {
	state := status.Applications["gateway-tls"].Units[status.Leader("gateway-tls")].Workload
	if state.Current != "active" {
		return nil
	}
	claims, err := s.claims(ctx, state.Message)
	if err != nil {
		return err
	}
	if len(claims) == 0 && regexp.MustCompile(`serving HTTPS|HTTPS on [1-9]|keeping Secret`).MatchString(state.Message) {
		return fmt.Errorf("%q names no certificate", state)
	}
	visit := func(ctx context.Context, host, roots string) error {
		return s.visitSecret(ctx, host, roots, strings.Contains(state.Message, "keeping Secret"))
	}
	if s.site != (rig.Site{}) {
		visit = s.visitSite
	}
	if len(claims) == 0 && strings.Contains(state.Message, "plain HTTP;") {
		return rig.Eventually(ctx, func(ctx context.Context) error { return visit(ctx, "", "") })
	}
	for _, claim := range claims {
		roots, err := s.roots(ctx, ts, claim.source)
		if err != nil {
			return err
		}
		for name := range strings.SplitSeq(strings.ReplaceAll(claim.names, "*", "any"), ", ") {
			if err := rig.Eventually(ctx, func(ctx context.Context) error { return visit(ctx, name, roots) }); err != nil {
				return fmt.Errorf("a client of %s fails, although gateway-tls is %s: %w", name, state, err)
			}
			ts.Logf("a client has verified %s from %s", name, claim.source)
		}
	}
	return nil
}

// roots returns what a client trusts for a source. It never comes from gateway-tls.
func (s *story) roots(ctx context.Context, ts *testscript.TestScript, source string) (roots string, err error) {
	if source != "tls-secret-id" && source != "hosts" {
		if s.trusted[source] == "" {
			s.trusted[source], err = s.model.Action(ctx, source, "get-ca-certificate", "ca-certificate")
		}
		return s.trusted[source], err
	}
	keys, err := filepath.Glob(ts.MkAbs("*.key")) // as the command issue leaves them
	for _, key := range keys {
		root, err := os.ReadFile(strings.TrimSuffix(key, ".key") + ".pem")
		if err != nil {
			return "", err
		}
		roots += string(root)
	}
	return roots, err
}

// visitSite asks the real gateway for a host over HTTPS or, without one, over HTTP.
func (s *story) visitSite(ctx context.Context, host, roots string) error {
	site := s.site
	site.Host = host
	url := site.HTTPS("/")
	if host == "" {
		site.Host = "plain.example"
		url = site.HTTP("/")
	}
	page, err := site.Fetch(ctx, url, []byte(roots))
	if err == nil && page.Location != "" {
		return fmt.Errorf("%s answers %s", url, page)
	}
	return err
}

// servedObject is a Gateway of either kind, or a Secret.
type servedObject struct {
	cluster.Secret
	Kind string
	Spec struct {
		Servers []struct {
			TLS *struct{ CredentialName string }
		}
		Listeners []struct {
			TLS *struct{ CertificateRefs []struct{ Name string } }
		}
	}
}

// secretNames has an entry for each of a Gateway's ports, which is empty for plain HTTP.
func (o servedObject) secretNames() []string {
	names := make([]string, len(o.Spec.Servers)+len(o.Spec.Listeners))
	for i, server := range o.Spec.Servers {
		if server.TLS != nil {
			names[i] = server.TLS.CredentialName
		}
	}
	for i, listener := range o.Spec.Listeners {
		if listener.TLS != nil {
			names[i] = listener.TLS.CertificateRefs[0].Name
		}
	}
	return names
}

// visitSecret is visitSite for a story without a proxy. It serves the Secrets that
// the Gateways name or, with secretOnly, any.
func (s *story) visitSecret(ctx context.Context, host, roots string, secretOnly bool) error {
	out, err := s.kubectlOutput(ctx, "get", "secrets,gateways.networking.istio.io,gateways.gateway.networking.k8s.io", "--selector", s.owned(), "--output", "json")
	if err != nil {
		// The cluster may have Istio's CRDs alone.
		if out, err = s.kubectlOutput(ctx, "get", "secrets,gateways.networking.istio.io", "--selector", s.owned(), "--output", "json"); err != nil {
			return err
		}
	}
	var list struct{ Items []servedObject }
	if err := json.Unmarshal([]byte(out), &list); err != nil {
		return err
	}
	var named []string
	for _, object := range list.Items {
		named = append(named, object.secretNames()...)
	}
	if host == "" && slices.Contains(named, "") {
		return nil
	}
	err = fmt.Errorf("no Gateway has a port for %q", host)
	for _, object := range list.Items {
		if object.Kind == "Secret" && host != "" && (secretOnly || slices.Contains(named, object.Metadata.Name)) {
			if _, err = object.Handshake(ctx, host, []byte(roots)); err == nil {
				return nil
			}
		}
	}
	return err
}
