package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// tokenLifetime outlasts any model. The token dies with its ServiceAccount.
const tokenLifetime = 365 * 24 * time.Hour

// AddAccount creates the application's ServiceAccount and roles, and returns a
// kubeconfig that acts as that account and holds no other credential.
func (n *Namespace) AddAccount(ctx context.Context, application string, trust bool) ([]byte, error) {
	meta := n.meta(application, application)
	account := &corev1.ServiceAccount{TypeMeta: typeOf(corev1.SchemeGroupVersion, "ServiceAccount"), ObjectMeta: meta}
	if err := apply(ctx, n.serviceAccounts(), account); err != nil {
		return nil, fmt.Errorf("cannot create service account %q: %w", application, err)
	}
	if err := n.SetTrust(ctx, application, trust); err != nil {
		return nil, err
	}
	token, err := create(ctx, n.serviceAccounts(), &authenticationv1.TokenRequest{
		TypeMeta:   typeOf(authenticationv1.SchemeGroupVersion, "TokenRequest"),
		ObjectMeta: meta,
		Spec:       authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}, "token")
	if err != nil {
		return nil, fmt.Errorf("cannot get a token for service account %q: %w", application, err)
	}
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{manager: {
			Server:                   n.config.Host,
			TLSServerName:            n.config.ServerName,
			CertificateAuthorityData: n.config.CAData,
			InsecureSkipTLSVerify:    n.config.Insecure,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{application: {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{n.name: {Cluster: manager, AuthInfo: application, Namespace: n.name}},
		CurrentContext: n.name,
	})
}

// SetTrust gives the application the roles of a trusted or an untrusted one.
func (n *Namespace) SetTrust(ctx context.Context, application string, trust bool) error {
	local, wide := n.meta(application, application), n.meta(application, n.qualified(application))
	localRules, wideRules := rules(n.name, trust)
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: application, Namespace: n.name}}
	kind := func(kind string) metav1.TypeMeta { return typeOf(rbacv1.SchemeGroupVersion, kind) }
	for _, step := range []struct {
		to     dynamic.ResourceInterface
		object metav1.Object
	}{
		{n.localRBAC("roles"), &rbacv1.Role{TypeMeta: kind("Role"), ObjectMeta: local, Rules: localRules}},
		{n.localRBAC("rolebindings"), &rbacv1.RoleBinding{
			TypeMeta: kind("RoleBinding"), ObjectMeta: local, Subjects: subjects,
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: local.Name},
		}},
		{n.clusterRBAC("clusterroles"), &rbacv1.ClusterRole{TypeMeta: kind("ClusterRole"), ObjectMeta: wide, Rules: wideRules}},
		{n.clusterRBAC("clusterrolebindings"), &rbacv1.ClusterRoleBinding{
			TypeMeta: kind("ClusterRoleBinding"), ObjectMeta: wide, Subjects: subjects,
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: wide.Name},
		}},
	} {
		if err := apply(ctx, step.to, step.object); err != nil {
			return fmt.Errorf("cannot configure trust for %q: %w", application, err)
		}
	}
	return n.awaitTrust(ctx, application, trust)
}

// rules returns Juju's Role and ClusterRole for an application.
func rules(namespace string, trust bool) (local, wide []rbacv1.PolicyRule) {
	if trust {
		all := []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}}
		return all, all
	}
	core, read := []string{corev1.GroupName}, []string{"get", "list"}
	local = []rbacv1.PolicyRule{
		{APIGroups: core, Resources: []string{"namespaces"}, ResourceNames: []string{namespace}, Verbs: read},
		{APIGroups: core, Resources: []string{"pods", "services"}, Verbs: []string{"get", "list", "patch"}},
		{APIGroups: core, Resources: []string{"pods/exec"}, Verbs: []string{"create"}},
	}
	return local, []rbacv1.PolicyRule{{APIGroups: core, Resources: []string{"namespaces"}, Verbs: read}}
}

// awaitTrust waits for the API server's cache of roles to catch up, so that the
// next hook does not race it.
func (n *Namespace) awaitTrust(ctx context.Context, application string, trust bool) error {
	// After giving trust, ask across the cluster, since the ClusterRole is written last.
	// After taking it, ask in the namespace, which says no once both roles have changed.
	question := &authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets"}
	patience := callTimeout
	if !trust {
		// A cluster without RBAC, as MicroK8s is by default, never says no.
		question.Namespace, patience = n.name, 5*time.Second
	}
	reviews := n.client.Resource(authorizationv1.SchemeGroupVersion.WithResource("subjectaccessreviews"))
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		review, err := create(ctx, reviews, &authorizationv1.SubjectAccessReview{
			TypeMeta: typeOf(authorizationv1.SchemeGroupVersion, "SubjectAccessReview"),
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + n.name + ":" + application,
				ResourceAttributes: question,
			},
		})
		return err == nil && review.Status.Allowed == trust, err
	})
	if err != nil && (trust || !wait.Interrupted(err)) {
		return fmt.Errorf("cannot check the trust of %q: %w", application, err)
	}
	return nil
}

// RemoveAccount deletes what AddAccount created.
func (n *Namespace) RemoveAccount(ctx context.Context, application string) error {
	return errors.Join(
		remove(ctx, n.clusterRBAC("clusterrolebindings"), n.qualified(application)),
		remove(ctx, n.clusterRBAC("clusterroles"), n.qualified(application)),
		remove(ctx, n.localRBAC("rolebindings"), application),
		remove(ctx, n.localRBAC("roles"), application),
		remove(ctx, n.serviceAccounts(), application),
	)
}

// qualified names an application's cluster-wide objects, as Juju does.
func (n *Namespace) qualified(application string) string { return n.name + "-" + application }

func (n *Namespace) meta(application, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{
		"app.kubernetes.io/managed-by": manager,
		"app.kubernetes.io/name":       application,
		"model.juju.is/name":           n.name,
	}}
}
