//go:build istio

package istio

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// The cluster and the istiod of every test that needs none of its own.
var (
	shared       *cluster.Cluster
	sharedIstiod *istiod
)

func TestMain(m *testing.M) {
	if err := run(context.Background(), m); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, m *testing.M) (err error) {
	if shared, err = cluster.Start(ctx, cluster.Istio, cluster.GatewayAPI); err != nil {
		return err
	}
	defer shared.Stop()
	if err := errors.Join(createNamespace(ctx, shared, istioNamespace), installGatewayTemplate(ctx)); err != nil {
		return err
	}
	// With the filter on, a gateway gets only the clusters that istiod knows it
	// to need, which is the harder case for the charm.
	sharedIstiod, err = startIstiod(ctx, shared, "", "PILOT_FILTER_GATEWAY_CLUSTER_CONFIG=true",
		"PILOT_ENABLE_ANALYSIS=true", "PILOT_ANALYSIS_INTERVAL=2s",
		"ISTIOD_CUSTOM_HOST=localhost") // the name by which the API server calls the webhook
	if err != nil {
		return err
	}
	defer sharedIstiod.stop()
	if err := installWebhook(ctx); err != nil {
		return err
	}
	if m.Run() != 0 {
		log.Printf("the end of istiod's log:\n%s", sharedIstiod.Log())
	}
	return nil
}

func createNamespace(ctx context.Context, c *cluster.Cluster, name string) error {
	return c.Create(ctx, "/api/v1/namespaces", corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// installGatewayTemplate gives istiod the template and the default values from
// its Helm chart, with which it deploys the pods of a Gateway API Gateway.
func installGatewayTemplate(ctx context.Context) error {
	out, err := rig.Output(exec.CommandContext(ctx, "go", "-C", "istiod", "mod", "download", "-json", "istio.io/istio"))
	if err != nil {
		return fmt.Errorf("%w %s", err, out)
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(out), &module); err != nil {
		return err
	}
	chart := filepath.Join(module.Dir, "manifests/charts/istio-control/istio-discovery")
	template, templateErr := os.ReadFile(filepath.Join(chart, "files/kube-gateway.yaml"))
	valuesFile, valuesErr := os.ReadFile(filepath.Join(chart, "values.yaml"))
	var values struct {
		Defaults struct {
			Global   map[string]any `json:"global"`
			Gateways map[string]any `json:"gateways"`
			Injector map[string]any `json:"sidecarInjectorWebhook"`
			Revision string         `json:"revision"`
		} `json:"_internal_defaults_do_not_set"`
	}
	if err := errors.Join(templateErr, valuesErr, yaml.Unmarshal(valuesFile, &values)); err != nil {
		return err
	}
	defaults, defaultsErr := json.Marshal(values.Defaults)
	config, configErr := yaml.Marshal(map[string]map[string]string{"templates": {"kube-gateway": string(template)}})
	if err := errors.Join(defaultsErr, configErr); err != nil {
		return err
	}
	return shared.Create(ctx, "/api/v1/namespaces/"+istioNamespace+"/configmaps", corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "istio-sidecar-injector"},
		Data:       map[string]string{"config": string(config), "values": string(defaults)},
	})
}

const webhookManifest = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: istio-validator}
webhooks:
- name: validation.istio.io
  clientConfig: {url: "https://localhost:%d/validate", caBundle: %s}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [networking.istio.io, security.istio.io], apiVersions: ["*"], resources: ["*"]}]
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
`

// invalidGateway passes the CRD's schema, so only the webhook can refuse it.
const invalidGateway = `
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {namespace: default, name: invalid}
spec:
  selector: {test: none}
  servers: [{port: {name: https, number: 443, protocol: HTTPS}, hosts: ["*"]}]
`

// installWebhook returns once the API server has Istio validate every write.
func installWebhook(ctx context.Context) error {
	root := base64.StdEncoding.EncodeToString([]byte(sharedIstiod.roots))
	if err := shared.Apply(ctx, fmt.Sprintf(webhookManifest, sharedIstiod.webhookPort, root)); err != nil {
		return err
	}
	return sharedIstiod.Await(ctx, func(ctx context.Context) error {
		err := shared.Apply(ctx, invalidGateway)
		if err != nil && strings.Contains(err.Error(), "denied the request") {
			return nil
		}
		_, deleteErr := shared.Kubectl(ctx, "delete", "gateways.networking.istio.io/invalid", "--ignore-not-found")
		return errors.Join(errors.New("the webhook did not refuse an invalid Gateway"), err, deleteErr)
	})
}

// eventually waits until check passes, and otherwise fails with its last error.
func eventually(t *testing.T, check func(context.Context) error) {
	t.Helper()
	require.NoError(t, rig.Eventually(t.Context(), check))
}
