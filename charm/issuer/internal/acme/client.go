package acme

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-acme/lego/v5/acme"
	"github.com/go-acme/lego/v5/acme/api"
	"golang.org/x/net/http/httpproxy"

	"github.com/gateway-tls/gateway-tls/charm/issuer/internal/backend"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	maxResponse = 1 << 20
	// maxRetryAfter is the period of the longest limit. A later time is a mistake.
	maxRetryAfter = 7 * duration.Day
)

// client is lego's, with the last response kept: lego's errors leave out the
// status and Retry-After of most. It is not safe for concurrent use.
type client struct {
	*api.Core
	transport *http.Transport
	now       func() time.Time
	last      response
}

// A response has no status if the server gave no answer.
type response struct {
	status int
	header http.Header
	body   []byte
}

// dial reads the directory. The client is returned with an error too, for its
// [client.classify].
func dial(h *juju.Hook, options Options, accountURL string, key crypto.Signer) (c *client, err error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if options.ServerRoots != "" {
		system, _ := x509.SystemCertPool() // a container may have none
		config.RootCAs = cmp.Or(system, x509.NewCertPool())
		config.RootCAs.AppendCertsFromPEM([]byte(options.ServerRoots))
	}
	c = &client{transport: &http.Transport{TLSClientConfig: config, Proxy: proxy(h.Getenv)}, now: h.Now}
	c.Core, err = api.New(&http.Client{Transport: c, Timeout: options.Timeout}, "tls-issuer", options.Directory, accountURL, key)
	return c, err
}

// proxy follows the model's juju-https-proxy, which net/http does not see, or
// else its older https-proxy.
func proxy(getenv func(string) string) func(*http.Request) (*url.URL, error) {
	config := httpproxy.Config{HTTPSProxy: getenv("JUJU_CHARM_HTTPS_PROXY"), NoProxy: getenv("JUJU_CHARM_NO_PROXY")}
	if config.HTTPSProxy == "" {
		config = httpproxy.Config{HTTPSProxy: getenv("HTTPS_PROXY"), NoProxy: getenv("NO_PROXY")}
	}
	choose := config.ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return choose(r.URL) }
}

func (c *client) close() { c.transport.CloseIdleConnections() }

// RoundTrip records the response, and bounds its size.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	c.last = response{}
	answer, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxResponse))
	if err != nil {
		return nil, err
	}
	// lego panics on an error whose body is JSON's null.
	if string(bytes.TrimSpace(body)) == "null" {
		body = nil
	}
	c.last = response{answer.StatusCode, answer.Header, body}
	bounded := *answer
	bounded.Body = io.NopCloser(bytes.NewReader(body))
	return &bounded, nil
}

// retryAfter returns the time that the last response named, or zero.
func (c *client) retryAfter() time.Time {
	text, now := c.last.header.Get("Retry-After"), c.now()
	var wait time.Duration
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		wait = time.Duration(min(seconds, maxRetryAfter.Seconds())) * time.Second
	} else if at, err := http.ParseTime(text); err == nil {
		wait = min(at.Sub(now), maxRetryAfter)
	}
	if wait <= 0 {
		return time.Time{}
	}
	return now.Add(wait).UTC()
}

// orderList reads one page of an account's orders (RFC 8555, 7.1.2.1). lego has
// no call for that, but it sends the same request for any resource.
func (c *client) orderList(ctx context.Context, page string) (orders []string, next string, err error) {
	if _, err := c.Orders.Get(ctx, page); err != nil {
		return nil, "", err
	}
	for link := range strings.SplitSeq(strings.Join(c.last.header.Values("Link"), ","), ",") {
		if target, params, _ := strings.Cut(link, ";"); strings.Contains(params, `rel="next"`) {
			next = strings.Trim(target, " <>")
		}
	}
	var list struct {
		Orders []string `json:"orders"`
	}
	err = json.Unmarshal(c.last.body, &list)
	return list.Orders, next, err
}

// A failure is a call that went wrong.
type failure struct {
	status int
	// problem is the type of the CA's problem document, if it sent one.
	problem    string
	words      string
	retryAfter time.Time
}

// outage reports whether no other call would fare better.
func (f failure) outage() bool { return f.status == 0 || f.status == http.StatusServiceUnavailable }

// temporary reports whether the same call may succeed later.
func (f failure) temporary() bool {
	return f.status == 0 || f.status == http.StatusTooManyRequests || f.status >= http.StatusInternalServerError ||
		f.problem == acme.BadNonceErrorType || f.problem == acme.RateLimitedErrorType
}

// classify explains the error of the last call.
func (c *client) classify(err error) failure {
	f := failure{status: c.last.status, words: err.Error(), retryAfter: c.retryAfter()}
	problem, _ := errors.AsType[*acme.ProblemDetails](err)
	unanswered, _ := errors.AsType[*url.Error](err)
	switch {
	case problem != nil && problem.Type != "":
		f.problem, f.words = problem.Type, wordsOf(problem)
	case errors.Is(err, context.DeadlineExceeded):
		f.status, f.words = 0, "no answer within api-timeout"
	case isUnknownAuthority(err):
		f.words = "its HTTPS certificate is from an unknown CA; put that root in acme-ca-certificates"
	case unanswered != nil:
		f.words = unanswered.Err.Error()
	case f.status >= http.StatusBadRequest:
		f.words = fmt.Sprintf("it answered %d %s", f.status, http.StatusText(f.status))
	case f.status != 0 && !json.Valid(c.last.body):
		f.words = "its answer is not ACME"
	}
	f.words = backend.Quote(f.words)
	return f
}

func isUnknownAuthority(err error) bool {
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	return unknown
}

// wordsOf returns what the CA said, with the first name that it singled out.
func wordsOf(problem *acme.ProblemDetails) string {
	words := cmp.Or(problem.Detail, strings.TrimPrefix(problem.Type, "urn:ietf:params:acme:error:"))
	if len(problem.SubProblems) > 0 && !strings.Contains(words, problem.SubProblems[0].Detail) {
		words += " (" + problem.SubProblems[0].Identifier.Value + ": " + problem.SubProblems[0].Detail + ")"
	}
	if problem.Type == acme.UserActionRequiredErrorType {
		words += " " + problem.Instance
	}
	return words
}
