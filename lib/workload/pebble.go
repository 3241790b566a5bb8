package workload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/canonical/pebble/client"
	"gopkg.in/yaml.v3"
)

const (
	layerLabel  = "charm"
	defaultMode = 0o600
)

// pebble is a connection to one container's daemon.
type pebble struct{ client *client.Client }

// connect returns a client whose connections close when ctx is done, since the
// client's own methods take no context.
func connect(ctx context.Context, socket string) (pebble, error) {
	c, err := client.New(&client.Config{Socket: socket})
	if err != nil {
		return pebble{}, err
	}
	c.Requester().Transport().DialContext = func(context.Context, string, string) (net.Conn, error) {
		conn, err := dial(ctx, socket)
		if err == nil {
			context.AfterFunc(ctx, func() { conn.Close() })
		}
		return conn, err
	}
	return pebble{c}, nil
}

func dial(ctx context.Context, socket string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

func (p pebble) plan() (layer, error) {
	var plan layer
	text, err := p.client.PlanBytes(&client.PlanOptions{})
	if err == nil {
		err = yaml.Unmarshal(text, &plan)
	}
	if err != nil {
		return plan, fmt.Errorf("cannot read the plan: %w", err)
	}
	return plan, nil
}

func (p pebble) addLayer(l layer) error {
	text, err := yaml.Marshal(l)
	if err == nil {
		err = p.client.AddLayer(&client.AddLayerOptions{Label: layerLabel, Combine: true, LayerData: text})
	}
	if err != nil {
		return fmt.Errorf("cannot add the layer: %w", err)
	}
	return nil
}

type serviceState int

const (
	down     serviceState = iota
	up                    // running
	retrying              // exited, and Pebble will start it again
)

func (p pebble) running() (map[string]serviceState, error) {
	services, err := p.client.Services(&client.ServicesOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot list services: %w", err)
	}
	states := map[string]serviceState{}
	for _, service := range services {
		switch service.Current {
		case client.StatusActive:
			states[service.Name] = up
		case client.StatusBackoff:
			states[service.Name] = retrying
		default:
			states[service.Name] = down
		}
	}
	return states, nil
}

// control applies one of the client's service operations and waits for it.
func (p pebble) control(verb string, operation func(*client.ServiceOptions) (string, error), names []string) error {
	if len(names) == 0 {
		return nil
	}
	var change *client.Change
	id, err := operation(&client.ServiceOptions{Names: names})
	if err == nil {
		change, err = p.client.WaitChange(id, nil)
	}
	if err == nil && change.Err != "" {
		err = errors.New(strings.Join(strings.Fields(strings.TrimPrefix(change.Err, "cannot perform the following tasks:\n- ")), " "))
	}
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", verb, strings.Join(names, ", "), err)
	}
	return nil
}

func (p pebble) hasFile(path string, want File) (bool, error) {
	found, err := p.client.ListFiles(&client.ListFilesOptions{Path: path, Itself: true})
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.StatusCode == http.StatusNotFound {
		return want.Absent, nil
	}
	if err != nil || want.Absent || len(found) != 1 {
		return false, err
	}
	have := found[0]
	if have.Size() != int64(len(want.Content)) || have.Mode() != cmp.Or(want.Mode.Perm(), defaultMode) ||
		want.User != "" && have.User() != want.User {
		return false, nil
	}
	var content bytes.Buffer
	err = p.client.Pull(&client.PullOptions{Path: path, Target: &content})
	return bytes.Equal(content.Bytes(), want.Content), err
}

func (p pebble) putFile(path string, file File) error {
	if file.Absent {
		return p.client.RemovePath(&client.RemovePathOptions{Path: path})
	}
	return p.client.Push(&client.PushOptions{
		Path: path, Source: bytes.NewReader(file.Content), MakeDirs: true,
		Permissions: cmp.Or(file.Mode.Perm(), defaultMode), User: file.User,
	})
}
