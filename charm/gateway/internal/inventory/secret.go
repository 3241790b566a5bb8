package inventory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/model"
	"github.com/gateway-tls/gateway-tls/lib/keystore"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

var secretKind = kube.Kind{Versions: []string{"v1"}, Name: "Secret", Resource: "secrets"}

// secrets is the one kind that every gateway has.
var secrets = Kind{Kind: secretKind, Describe: describeSecret, Disable: blankSecret}

func describeSecret(secret kube.Object) Traits {
	files := filesIn(secret)
	traits := Traits{Role: Support, InEffect: len(files[corev1.TLSPrivateKeyKey]) > 0, Roots: string(files[RootsKey])}
	if strings.HasSuffix(secret.Name, config.SecretSuffix) || secret.Annotations[hostAnnotation] != "" {
		traits.Role = Certificate
	}
	return traits
}

func filesIn(secret kube.Object) model.Files {
	var decoded corev1.Secret
	_ = secret.Decode(&decoded) // what cannot be read is replaced
	return decoded.Data
}

func tlsSecret(namespace, name string, files model.Files) kube.Object {
	return secretKind.New(namespace, name, corev1.Secret{Type: corev1.SecretTypeTLS, Data: files})
}

// blankSecret keeps the two files that Kubernetes demands of a TLS Secret.
func blankSecret(secret kube.Object) kube.Object {
	return tlsSecret(secret.Namespace, secret.Name, model.Files{corev1.TLSCertKey: {}, corev1.TLSPrivateKeyKey: {}}).Exclusive("data", nil)
}

func certificateSecret(l config.Layout, c model.Certificate) kube.Object {
	optional := []string{RootsKey, keystore.KeystoreJKS, keystore.TruststoreJKS, keystore.KeystorePKCS12, keystore.TruststorePKCS12}
	secret := ForHost(c.Host, tlsSecret(l.PodNamespace, l.SecretName(c.Host), c.Files))
	return From(c.Source, secret.Exclusive("data", func(name string) bool { return slices.Contains(optional, name) }))
}

// noteHolder marks a subdomain's Secret with its relation. Where the plan knows of
// none, as while an option is invalid, the earlier mark stays.
func (inv *Inventory) noteHolder(holder model.Origin, secret kube.Object) kube.Object {
	stored, _ := inv.items.Find(secret.Ref())
	if name := cmp.Or(string(holder), stored.Annotations[holderAnnotation]); name != "" {
		secret.Annotations[holderAnnotation] = name
	}
	return secret
}

// Admit withholds each certificate whose first Secret the cluster would refuse,
// so that the plan does not count on it. The error says why.
func (inv *Inventory) Admit(ctx context.Context, l config.Layout, certificates model.Certificates) (model.Certificates, error) {
	admitted, stored := slices.Clone(certificates), inv.Live().Secrets
	var refusals error
	for i, c := range certificates {
		if c.Files == nil || l.Name == "" || slices.ContainsFunc(stored, func(s model.StoredSecret) bool { return s.Host == c.Host }) {
			continue
		}
		if err := inv.client.Check(ctx, certificateSecret(l, c)); err != nil {
			admitted[i], refusals = c.Withheld(), errors.Join(refusals, err)
		}
	}
	return admitted, refusals
}
