package kube_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/kubetest"
)

// This charm keeps one Secret, and removes the old one when its name changes.
// Its main would be juju.Main(motd(kube.FromEnvironment)).
func Example() {
	secrets := kube.Kind{Versions: []string{"v1"}, Name: "Secret", Resource: "secrets"}
	motd := func(cluster kube.Cluster) juju.Charm {
		return func(ctx context.Context, h *juju.Hook) error {
			if leader, err := h.IsLeader(ctx); err != nil || !leader {
				return err
			}
			var config struct {
				Name string `json:"name"`
			}
			if err := h.Config(ctx, &config); err != nil {
				return err
			}
			client, err := kube.Connect(h, cluster, kube.Options{})
			if err != nil {
				return err
			}
			ours, err := client.List(ctx, secrets, client.Namespace)
			if err != nil {
				return err
			}
			want := secrets.New(client.Namespace, config.Name, corev1.Secret{Data: map[string][]byte{"motd": []byte("hello")}})
			if _, err := client.Apply(ctx, want); err != nil {
				return err
			}
			for _, object := range ours {
				if object.Ref() == want.Ref() {
					continue
				}
				if err := client.Delete(ctx, object); err != nil {
					return err
				}
			}
			return nil
		}
	}

	server := kubetest.New()
	charm := must(jujutest.NewCharm(jujutest.Inline("{name: motd, config: {options: {name: {type: string}}}}"), motd(server.Cluster)))
	for _, name := range []string{"first", "first", "second"} {
		must(charm.Run(context.Background(), jujutest.State{Leader: true, Config: jujutest.Config{"name": name}}, jujutest.Hook("config-changed")))
		fmt.Println(methods(server), server.Refs())
	}
	// Output:
	// [GET GET PATCH] [Secret test/first]
	// [GET] [Secret test/first]
	// [GET GET PATCH DELETE] [Secret test/second]
}

// An error from the cluster is also a status, so the charm just returns it.
func ExampleClient_Get() {
	server := kubetest.New()
	server.Put(secrets.Ref("test", "tls"), corev1.Secret{Type: corev1.SecretTypeTLS})
	charm := must(jujutest.NewCharm(jujutest.Inline("name: blog"), func(ctx context.Context, h *juju.Hook) error {
		client, err := kube.Connect(h, server.Cluster, kube.Options{})
		if err != nil {
			return err
		}
		object, err := client.Get(ctx, secrets, client.Namespace, "tls")
		if err != nil {
			return err
		}
		var secret corev1.Secret
		if err := object.Decode(&secret); err != nil {
			return err
		}
		return juju.Active("%s is of type %s", object, secret.Type)
	}))

	for _, fault := range []kubetest.Fault{kubetest.None, kubetest.Forbidden, kubetest.Timeout} {
		server.Intercept = func(kubetest.Request) kubetest.Fault { return fault }
		fmt.Println(must(charm.Run(context.Background(), jujutest.State{}, jujutest.Hook("start"))).Status)
	}
	// Output:
	// active: Secret test/tls is of type kubernetes.io/tls
	// blocked: not allowed to read Secret test/tls; run: juju trust blog --scope=cluster
	// waiting: Kubernetes did not answer within 10s (read Secret test/tls); will try again
}
