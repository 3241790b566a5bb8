package jujucli

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// Env returns the variables that point another process at this controller.
func (c *Client) Env() []string { return slices.Clone(c.env) }

// Switch selects the model of commands that name none.
func (c *Client) Switch(ctx context.Context, model *Model) error {
	_, err := rig.Output(c.command(ctx, "switch", model.Name))
	return err
}

// Models returns the controller's models, whoever added them.
func (c *Client) Models(ctx context.Context) ([]*Model, error) {
	out, err := rig.Output(c.command(ctx, "models", "--format=json"))
	if err != nil {
		return nil, err
	}
	var list struct {
		Models []struct {
			Name string `json:"short-name"`
		}
	}
	if err := json.Unmarshal([]byte(out), &list); err != nil {
		return nil, err
	}
	var models []*Model
	for _, m := range list.Models {
		models = append(models, &Model{Name: m.Name, client: c})
	}
	return models, nil
}
