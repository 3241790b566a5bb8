package jujutest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/internal/pebbleapi"
)

// fakePebble serves Pebble's API from a [ContainerState], on the socket where
// Juju would put the real one.
type fakePebble struct {
	// anyProgram is set if the test has not said what the image holds.
	anyProgram bool

	mu      sync.Mutex
	state   ContainerState
	changes []*fakeChange // by id
	// since moves on whenever a service is stopped or started. It follows no clock.
	since map[string]time.Time
	// effects lists all that has changed in the container, for [Charm.Check].
	effects []string
	// unscripted lists the programs of the commands that no script matched.
	unscripted []string
}

// fakeChange is an operation whose outcome the client asks for separately.
type fakeChange struct {
	outcome pebbleapi.Change
	done    chan struct{}
	// For a command, its script and its index in Ran.
	script ExecScript
	ran    int
}

func newFakePebble(in ContainerState) (*fakePebble, error) {
	state, err := in.fresh()
	if err := cmp.Or(err, in.validate()); err != nil {
		return nil, fmt.Errorf("container %q: %w", in.Name, err)
	}
	return &fakePebble{state: state}, nil
}

// fakePebbles are those of one pod.
type fakePebbles []*fakePebble

// start is a [PodStarter].
func (all fakePebbles) start(_ context.Context, pod Pod) (_ map[string]string, stop func(), _ error) {
	var servers []*http.Server
	var serving sync.WaitGroup
	stop = func() {
		for _, server := range servers {
			server.Close()
		}
		serving.Wait()
	}
	for _, f := range all {
		listener, err := listenAsPebble(filepath.Join(pod.Root, "charm", "containers", f.state.Name))
		if err != nil {
			stop()
			return nil, nil, fmt.Errorf("cannot imitate Pebble for container %q: %w", f.state.Name, err)
		}
		server := &http.Server{Handler: f.routes()}
		servers = append(servers, server)
		serving.Go(func() { _ = server.Serve(listener) }) // It ends when it is closed.
	}
	return nil, stop, nil
}

func listenAsPebble(dir string) (net.Listener, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return net.Listen("unix", filepath.Join(dir, "pebble.socket"))
}

func (f *fakePebble) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /v1/plan", answer(f, f.plan))
	mux.Handle("POST /v1/layers", accept(f, f.addLayer))
	mux.Handle("GET /v1/services", answer(f, f.services))
	mux.Handle("POST /v1/services", accept(f, f.control))
	mux.Handle("POST /v1/signals", accept(f, f.signal))
	mux.Handle("GET /v1/checks", answer(f, f.checks))
	mux.Handle("GET /v1/notices", answer(f, f.notices))
	mux.Handle("POST /v1/exec", accept(f, f.exec))
	mux.HandleFunc("GET /v1/files", f.getFiles)
	mux.HandleFunc("POST /v1/files", f.postFiles)
	mux.HandleFunc("GET /v1/changes/{id}/wait", f.wait)
	mux.HandleFunc("GET /v1/tasks/{id}/websocket/{stream}", f.stream)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		reply(w, nil, fmt.Errorf("jujutest does not imitate %s %s; start a real Pebble with Options.StartPod", r.Method, r.URL.Path))
	})
	return mux
}

// answer serves a function that needs the lock.
func answer[T any](f *fakePebble, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		result, err := handle(r)
		reply(w, result, err)
	}
}

// accept is [answer] for a request with a JSON body.
func accept[Request, T any](f *fakePebble, handle func(Request) (T, error)) http.HandlerFunc {
	return answer(f, func(r *http.Request) (result T, err error) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			return result, err
		}
		return handle(request)
	})
}

// begun is the result of a request that began a change. A command's only task
// has the id of its change.
type begun pebbleapi.ExecResult

func (f *fakePebble) begin(change *fakeChange) begun {
	change.outcome.Ready, change.done = true, make(chan struct{})
	f.changes = append(f.changes, change)
	return begun{TaskID: strconv.Itoa(len(f.changes) - 1)}
}

// change returns the change that a request's path names. It takes the lock.
func (f *fakePebble) change(r *http.Request) (*fakeChange, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil || id < 0 || id >= len(f.changes) {
		return nil, &pebbleapi.Error{Message: "cannot find change " + r.PathValue("id"), StatusCode: http.StatusNotFound}
	}
	return f.changes[id], nil
}

func (f *fakePebble) wait(w http.ResponseWriter, r *http.Request) {
	change, err := f.change(r)
	if err != nil {
		reply(w, nil, err)
		return
	}
	select {
	case <-change.done:
		reply(w, change.outcome, nil)
	case <-r.Context().Done():
	}
}

func reply(w http.ResponseWriter, result any, err error) {
	status, body := envelope(result, err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // The client may have gone.
}

func envelope(result any, err error) (status int, body []byte) {
	response := pebbleapi.Response{Type: "sync", StatusCode: http.StatusOK}
	if change, ok := result.(begun); ok && err == nil {
		response = pebbleapi.Response{Type: "async", StatusCode: http.StatusAccepted, Change: change.TaskID}
	}
	if err != nil {
		refusal := asRefusal(err)
		response, result = pebbleapi.Response{Type: "error", StatusCode: cmp.Or(refusal.StatusCode, http.StatusBadRequest)}, refusal
	}
	// These are plain data, which always encode.
	response.Result, _ = json.Marshal(result)
	body, _ = json.Marshal(response)
	return response.StatusCode, body
}

func asRefusal(err error) *pebbleapi.Error {
	if refusal, ok := errors.AsType[*pebbleapi.Error](err); ok || err == nil {
		return refusal
	}
	return &pebbleapi.Error{Message: err.Error()}
}
