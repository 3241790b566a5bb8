package gateway

import (
	"bytes"
	"context"
	"crypto/x509"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/keystore"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// secretData is the content of the TLS Secret, by file name.
type secretData = map[string][]byte

func dataIn(secret kube.Object) secretData {
	var decoded corev1.Secret
	_ = secret.Decode(&decoded) // what cannot be read is replaced
	return decoded.Data
}

// pairIn returns the zero Pair if the Secret has been damaged.
func pairIn(secret kube.Object) pki.Pair {
	data := dataIn(secret)
	pair, _ := pki.ParsePair(string(data[corev1.TLSCertKey]), string(data[corev1.TLSPrivateKeyKey]), "")
	return pair
}

// authority returns the certificate that a client should trust for a chain, or
// nil if it was given without its issuer.
func authority(chain pki.Chain) *x509.Certificate {
	if len(chain) == 1 && !pki.IsSelfSigned(chain.Leaf()) {
		return nil
	}
	return chain.Top()
}

// secretData encodes the pair being served, or gives nil if there is none.
// Trouble with the keystores is reported and does not hold up the pair.
func (r *run) secretData(ctx context.Context, cluster *live) (secretData, error) {
	served, ok := r.sources.serving()
	if !ok {
		return nil, nil
	}
	key, err := pki.EncodeKey(served.pair.Key)
	if err != nil {
		return nil, err
	}
	data := secretData{corev1.TLSCertKey: []byte(served.pair.Chain.PEM()), corev1.TLSPrivateKeyKey: []byte(key)}
	if ca := authority(served.pair.Chain); ca != nil {
		data["ca.crt"] = []byte(pki.EncodeCertificates(ca))
	}

	existing := secretData{}
	for _, secret := range cluster.owned.ofKind(secretKind) {
		maps.Copy(existing, dataIn(secret))
	}
	stores, err := r.keystores(ctx, served.pair, existing)
	if (r.note(err) || r.config.keystoresInvalid) && bytes.Equal(existing[corev1.TLSCertKey], data[corev1.TLSCertKey]) {
		// They cannot be checked, but they were made for this very pair.
		for _, name := range []string{keystore.KeystoreJKS, keystore.TruststoreJKS, keystore.KeystorePKCS12, keystore.TruststorePKCS12} {
			if file, ok := existing[name]; ok {
				data[name] = file
			}
		}
	}
	maps.Copy(data, stores)
	return data, nil
}

func (r *run) keystores(ctx context.Context, pair pki.Pair, existing secretData) (secretData, error) {
	const option = "keystore-password-secret-id"
	if len(r.config.keystoreFormats) == 0 || r.config.keystoresInvalid {
		return nil, nil
	}
	content, err := r.readUserSecret(ctx, option, r.config.keystorePassword)
	if err != nil {
		return nil, err
	}
	if content["password"] == "" {
		return nil, juju.Blocked(`%s: the secret has no key "password"; add it with juju update-secret`, option)
	}
	files, err := keystore.Files(r.config.keystoreFormats, pair, content["password"], existing)
	if err != nil {
		return nil, juju.Blocked("%s: %v", option, err)
	}
	return files, nil
}

func tlsSecret(l layout, data secretData) kube.Object {
	return secretKind.New(l.PodNamespace, l.secretName(), corev1.Secret{Type: corev1.SecretTypeTLS, Data: data})
}
