package istioca

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// The files of cacerts, in Istio's own format, and our note on it.
const (
	keyFile        = "ca-key.pem"
	certFile       = "ca-cert.pem"
	chainFile      = "cert-chain.pem"
	rootsFile      = "root-cert.pem"
	noteAnnotation = "gateway-tls.github.io/signer"
)

// note is the stored form of what the files do not say.
type note struct {
	Relation juju.RelationID `json:"relation"`
	progress
}

// readBundle leaves out what has been damaged, so that it is written afresh.
func readBundle(object kube.Object) (b bundle) {
	var secret corev1.Secret
	_ = object.Decode(&secret)
	b.roots, _ = pki.ParseCertificates(string(secret.Data[rootsFile]))
	var n note
	if json.Unmarshal([]byte(object.Annotations[noteAnnotation]), &n) == nil {
		b.signer.Pair, _ = pki.ParsePair(string(secret.Data[chainFile]), string(secret.Data[keyFile]), "")
		b.signer.relation, b.progress = n.Relation, n.progress
	}
	return b
}

func (b bundle) secret(namespace string) (kube.Object, error) {
	key, err := pki.EncodeKey(b.signer.Key)
	if err != nil {
		return kube.Object{}, err
	}
	object := secretKind.New(namespace, secretName, corev1.Secret{Data: map[string][]byte{
		keyFile:   []byte(key),
		certFile:  []byte(pki.EncodeCertificates(b.signer.Chain.Leaf())),
		chainFile: []byte(b.signer.Chain.PEM()),
		rootsFile: []byte(b.roots.pem()),
	}})
	encoded, err := json.Marshal(note{b.signer.relation, progress{Expected: b.Expected.UTC(), Since: b.Since.UTC()}})
	object.Annotations[noteAnnotation] = string(encoded)
	return object, err
}
