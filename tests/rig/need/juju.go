package need

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gateway-tls/gateway-tls/tests/jujucli"
)

// Minijuju starts a controller that stops with the test. Its models use the
// cluster in the kubeconfig file, or none if that is empty.
//
// Do not share one between tests. Waiting for a model to rest waits for all of its
// controller's models, which on a busy machine may never rest at the same time.
func Minijuju(t testing.TB, kubeconfig string) *jujucli.Client {
	t.Helper()
	juju, err := jujucli.Minijuju(kubeconfig)
	require.NoError(t, err)
	t.Cleanup(juju.Stop)
	return juju
}

// Model adds a model to a [Minijuju] of its own, and reports on it if the test fails.
func Model(t testing.TB, kubeconfig, name string) *jujucli.Model {
	t.Helper()
	model, err := Minijuju(t, kubeconfig).AddModel(t.Context(), name)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(model.Report(context.Background()))
		}
	})
	return model
}
