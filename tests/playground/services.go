package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/gateway-tls/gateway-tls/tests/jujucli"
	"github.com/gateway-tls/gateway-tls/tests/playground/stage"
)

// services gives applications the Services that Juju and a kubelet would. The
// hello charm has no workload, so a stand-in answers for it. Any other charm's
// Service leads to the first port that it opened.
type services struct {
	stage *stage.Stage

	mu    sync.Mutex
	ports map[string]int // of each Service made, by "model/application"
}

func newServices(s *stage.Stage) *services { return &services{stage: s, ports: map[string]int{}} }

// ServeHTTP brings every model up to date. It answers with nothing, or a warning.
func (s *services) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.updateAll(r.Context())
	if err != nil {
		// A model or an application that went meanwhile is not listed a second time.
		err = s.updateAll(r.Context())
	}
	if err != nil {
		fmt.Fprintln(w, "WARNING the playground cannot make a Service:", err)
	}
}

func (s *services) updateAll(ctx context.Context) error {
	models, err := s.stage.Juju.Models(ctx)
	for _, model := range models {
		err = errors.Join(err, s.update(ctx, model))
	}
	return err
}

// application is the part of `juju status` that decides on a Service.
type application struct {
	Charm string `json:"charm-name"`
	Units map[string]struct {
		Ports []string `json:"open-ports"`
	}
}

func (s *services) update(ctx context.Context, model *jujucli.Model) error {
	out, err := model.Run(ctx, "status", "--format=json")
	if err != nil {
		return err
	}
	var status struct{ Applications map[string]application }
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		return err
	}
	for name, app := range status.Applications {
		err = errors.Join(err, s.serve(ctx, model, name, app))
	}
	return err
}

func (s *services) serve(ctx context.Context, model *jujucli.Model, name string, app application) error {
	var portText string
	makeService := s.stage.Cluster.Expose
	if app.Charm == "hello" {
		out, err := model.Run(ctx, "config", name, "port")
		if err != nil {
			return err
		}
		portText, makeService = strings.TrimSpace(out), s.stage.Cluster.StartBackend
	} else if opened := app.Units[name+"/0"].Ports; len(opened) > 0 {
		portText = strings.TrimSuffix(opened[0], "/tcp")
	}
	key := model.Name + "/" + name
	if port, _ := strconv.Atoi(portText); port != 0 && port != s.ports[key] {
		if err := makeService(ctx, model.Name, name, port); err != nil {
			return err
		}
		s.ports[key] = port
	}
	return nil
}
