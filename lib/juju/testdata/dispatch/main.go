// Command dispatch is a charm that uses every part of the real unit agent.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

func main() { juju.Main(charm) }

func charm(ctx context.Context, h *juju.Hook) error {
	if h.Event.Kind == juju.Stop {
		return errors.New("a bug")
	}
	var config struct {
		Title string `json:"title"`
	}
	if err := h.Config(ctx, &config); err != nil {
		return err
	}
	if err := h.SaveState(ctx, "title", config.Title); err != nil {
		return err
	}
	_, err := h.Secret(ctx, juju.SecretLabel("title"))
	refusal, refused := errors.AsType[*juju.ToolError](err)
	if !refused {
		return err
	}
	if _, err := h.AddSecret(ctx, juju.UnitOwned, juju.SecretMetadata{Label: "title"}, juju.SecretContent{"title": config.Title}); err != nil {
		return err
	}
	before := h.Now()
	if err := h.Sleep(ctx, time.Millisecond); err != nil {
		return err
	}
	return juju.Active("exit %d: %s; slept: %t", refusal.Code, refusal.Message, h.Now().Sub(before) >= time.Millisecond)
}
