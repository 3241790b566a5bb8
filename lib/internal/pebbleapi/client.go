// Package pebbleapi speaks Pebble's HTTP API, as its reference describes it. It
// shares no code with Pebble, whose own client is under the GPL.
package pebbleapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/lib/workload/plan"
)

// ErrDown marks a daemon that is not listening, or that went away in mid-request.
var ErrDown = errors.New("no answer from Pebble")

// Client reaches one daemon through its socket.
type Client struct {
	socket string
	http   http.Client
}

// New returns a client, which connects when it is first used. Close it when done.
func New(socket string) *Client {
	c := &Client{socket: socket}
	c.http.Transport = &http.Transport{DialContext: c.dial}
	return c
}

// Close closes the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", c.socket)
}

// unreachable marks a transport's error as [ErrDown], unless waiting cannot mend it.
func unreachable(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // The URL is made up, and would only mislead.
	}
	if errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EINVAL) {
		return err
	}
	// The cause is not wrapped, or a missing socket would pass for a missing file.
	return fmt.Errorf("%w: %s", ErrDown, err.Error())
}

// send makes one request, and returns the answer's content type and body.
func (c *Client) send(ctx context.Context, method, target string, header http.Header, body []byte) (string, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+target, bytes.NewReader(body))
	if err != nil {
		return "", nil, err
	}
	maps.Copy(request.Header, header)
	response, err := c.http.Do(request)
	if err != nil {
		return "", nil, unreachable(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return "", nil, unreachable(err)
	}
	return response.Header.Get("Content-Type"), answer, nil
}

// open takes the result out of an answer's envelope, with the id of any change.
func open[T any](answer []byte) (result T, change string, err error) {
	var response Response
	if err := json.Unmarshal(answer, &response); err != nil {
		return result, "", fmt.Errorf("cannot understand Pebble's answer: %w", err)
	}
	if response.Type == "error" {
		refusal := &Error{StatusCode: response.StatusCode}
		if json.Unmarshal(response.Result, refusal) != nil {
			refusal.Message = http.StatusText(response.StatusCode)
		}
		if refusal.Kind == "daemon-restart" || refusal.Kind == "system-restart" {
			return result, "", unreachable(refusal)
		}
		return result, "", refusal
	}
	if len(response.Result) > 0 {
		if err := json.Unmarshal(response.Result, &result); err != nil {
			return result, "", fmt.Errorf("cannot understand Pebble's answer: %w", err)
		}
	}
	return result, response.Change, nil
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (result T, err error) {
	_, answer, err := c.send(ctx, http.MethodGet, path+"?"+query.Encode(), nil, nil)
	if err == nil {
		result, _, err = open[T](answer)
	}
	return result, err
}

func post[T any](ctx context.Context, c *Client, path string, request any) (result T, change string, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return result, "", err
	}
	_, answer, err := c.send(ctx, http.MethodPost, path, http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return result, "", err
	}
	return open[T](answer)
}

// wait waits for a change to end. A change that failed is an error, on one line.
func (c *Client) wait(ctx context.Context, id string) (Change, error) {
	change, err := get[Change](ctx, c, "/v1/changes/"+url.PathEscape(id)+"/wait", nil)
	if err == nil && change.Err != "" {
		reason := strings.TrimPrefix(change.Err, "cannot perform the following tasks:\n- ")
		err = errors.New(strings.Join(strings.Fields(reason), " "))
	}
	return change, err
}

// Plan returns the combined layers.
func (c *Client) Plan(ctx context.Context) (plan.Plan, error) {
	var combined plan.Plan
	text, err := get[string](ctx, c, "/v1/plan", url.Values{"format": {"yaml"}})
	if err == nil {
		err = yaml.Unmarshal([]byte(text), &combined)
	}
	return combined, err
}

// AddLayer combines layer into the one with that label, or appends it.
func (c *Client) AddLayer(ctx context.Context, label string, layer plan.Plan) error {
	text, err := Marshal(layer)
	if err == nil {
		request := LayerRequest{Action: "add", Combine: true, Label: label, Format: "yaml", Layer: text}
		_, _, err = post[bool](ctx, c, "/v1/layers", request)
	}
	return err
}

// Marshal writes all or part of a plan as YAML on one line, with every string
// that needs it quoted. In block style, the encoder garbles text of several lines
// that begins with a line break or a tab.
func Marshal(value any) (string, error) {
	var wrapped struct {
		Value any `yaml:"v,flow"`
	}
	wrapped.Value = value
	text, err := yaml.Marshal(wrapped)
	return strings.TrimPrefix(string(text), "v: "), err
}

// Services returns the state of every service.
func (c *Client) Services(ctx context.Context) ([]ServiceInfo, error) {
	return get[[]ServiceInfo](ctx, c, "/v1/services", nil)
}

// Control applies "stop" or "restart" to services, and waits for the outcome.
func (c *Client) Control(ctx context.Context, action string, services []string) error {
	if len(services) == 0 {
		return nil
	}
	_, change, err := post[json.RawMessage](ctx, c, "/v1/services", ServicesRequest{Action: action, Services: services})
	if err == nil {
		_, err = c.wait(ctx, change)
	}
	return err
}

// Signal sends a signal, such as "SIGHUP", to running services.
func (c *Client) Signal(ctx context.Context, signal string, services []string) error {
	_, _, err := post[bool](ctx, c, "/v1/signals", ServicesRequest{Signal: signal, Services: services})
	return err
}

// Checks returns the state of every check.
func (c *Client) Checks(ctx context.Context) ([]CheckInfo, error) {
	return get[[]CheckInfo](ctx, c, "/v1/checks", nil)
}

// Notices returns the custom notices of all users that have one of the keys, or
// with no keys all of them.
func (c *Client) Notices(ctx context.Context, keys []string) ([]Notice, error) {
	return get[[]Notice](ctx, c, "/v1/notices", url.Values{"types": {"custom"}, "users": {"all"}, "keys": keys})
}
