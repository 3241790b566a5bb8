// Package cluster gives a model what Juju gives it on Kubernetes: a namespace,
// and for each application a ServiceAccount whose roles follow its trust.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	manager     = "minijuju"
	callTimeout = 30 * time.Second
)

// Namespace is a model's place in a cluster.
type Namespace struct {
	name   string
	config *rest.Config
	client dynamic.Interface
}

// Create makes the namespace in the cluster that the kubeconfig files select.
// It looks nowhere else for a cluster. Like Juju it refuses a namespace that
// exists already, since [Namespace.Delete] would take it away.
func Create(ctx context.Context, kubeconfigs []string, name string) (*Namespace, error) {
	config, err := load(kubeconfigs)
	if err != nil {
		return nil, fmt.Errorf("cannot use KUBECONFIG (unset it for a model without Kubernetes): %w", err)
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use KUBECONFIG: %w", err)
	}
	n := &Namespace{name: name, config: config, client: client}
	_, err = create(ctx, n.namespaces(), &corev1.Namespace{
		TypeMeta: typeOf(corev1.SchemeGroupVersion, "Namespace"),
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			"app.kubernetes.io/managed-by": "juju",
			"model.juju.is/name":           name,
		}},
	})
	switch {
	case apierrors.IsAlreadyExists(err):
		return nil, fmt.Errorf("namespace %q already exists in the cluster, or is still being deleted: choose another model name", name)
	case err != nil:
		return nil, fmt.Errorf("cannot create namespace %q at %s: %w", name, config.Host, err)
	}
	return n, nil
}

func load(kubeconfigs []string) (*rest.Config, error) {
	merged, err := (&clientcmd.ClientConfigLoadingRules{Precedence: kubeconfigs}).Load()
	if err != nil {
		return nil, err
	}
	current := merged.Contexts[merged.CurrentContext]
	if current == nil || merged.Clusters[current.Cluster] == nil || merged.Clusters[current.Cluster].Server == "" {
		return nil, fmt.Errorf("%q is missing, or its current context names no server", strings.Join(kubeconfigs, ":"))
	}
	config, err := clientcmd.NewDefaultClientConfig(*merged, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Timeout = -1, callTimeout
	return config, rest.LoadTLSFiles(config)
}

// Delete removes the namespace, and the cluster-wide roles of its applications.
// It does not wait for the cluster to empty the namespace.
func (n *Namespace) Delete(ctx context.Context) error {
	ours := metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=" + manager + ",model.juju.is/name=" + n.name}
	err := errors.Join(
		n.clusterRBAC("clusterrolebindings").DeleteCollection(ctx, metav1.DeleteOptions{}, ours),
		n.clusterRBAC("clusterroles").DeleteCollection(ctx, metav1.DeleteOptions{}, ours),
		remove(ctx, n.namespaces(), n.name),
	)
	if err != nil {
		return fmt.Errorf("cannot delete namespace %q and its roles: %w", n.name, err)
	}
	return nil
}

func (n *Namespace) namespaces() dynamic.ResourceInterface {
	return n.client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
}

func (n *Namespace) serviceAccounts() dynamic.ResourceInterface {
	return n.client.Resource(corev1.SchemeGroupVersion.WithResource("serviceaccounts")).Namespace(n.name)
}

func (n *Namespace) clusterRBAC(resource string) dynamic.NamespaceableResourceInterface {
	return n.client.Resource(rbacv1.SchemeGroupVersion.WithResource(resource))
}

func (n *Namespace) localRBAC(resource string) dynamic.ResourceInterface {
	return n.clusterRBAC(resource).Namespace(n.name)
}

func typeOf(version schema.GroupVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: version.String(), Kind: kind}
}

// create posts object and returns the server's answer.
func create[T any](ctx context.Context, to dynamic.ResourceInterface, object *T, subresource ...string) (*T, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	answer, err := to.Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{FieldManager: manager}, subresource...)
	if err != nil {
		return nil, err
	}
	result := new(T)
	return result, runtime.DefaultUnstructuredConverter.FromUnstructured(answer.Object, result)
}

func apply(ctx context.Context, to dynamic.ResourceInterface, object metav1.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	_, err = to.Apply(ctx, object.GetName(), &unstructured.Unstructured{Object: fields}, metav1.ApplyOptions{FieldManager: manager})
	return err
}

func remove(ctx context.Context, from dynamic.ResourceInterface, name string) error {
	if err := from.Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
