package certtransfer

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const (
	versionKey = "version"
	// Version 1, in the provider application's databag.
	certificatesKey = "certificates"
	// Version 0, in each provider unit's.
	certificateKey = "certificate"
	caKey          = "ca"
	chainKey       = "chain"
)

// maxValue leaves room for several times a system's whole trust store.
const maxValue = 1 << 20

// canonical returns each certificate once, the last to expire first, so that
// the same set always gives the same data.
func canonical(certs []*x509.Certificate) []*x509.Certificate {
	certs = slices.Clone(certs)
	slices.SortFunc(certs, func(a, b *x509.Certificate) int {
		return cmp.Or(b.NotAfter.Compare(a.NotAfter), bytes.Compare(a.Raw, b.Raw))
	})
	return slices.CompactFunc(certs, (*x509.Certificate).Equal)
}

// encode returns the data of both versions. With no certificates every value
// is empty, which deletes its key.
func encode(certs []*x509.Certificate) (v0, v1 juju.Databag, err error) {
	if len(certs) == 0 {
		return juju.Databag{certificateKey: "", caKey: "", chainKey: "", versionKey: ""},
			juju.Databag{certificatesKey: "", versionKey: ""}, nil
	}
	var blocks []string
	for _, cert := range canonical(certs) {
		blocks = append(blocks, strings.TrimSpace(pki.EncodeCertificates(cert)))
	}
	list, err := json.Marshal(blocks)
	if len(list) > maxValue {
		return nil, nil, field.Invalid("%d certificates take %d bytes; the limit is %d", len(blocks), len(list), maxValue)
	}
	// Most version 0 requirers trust "ca" alone, so during a CA's rotation it
	// has to hold both roots.
	return juju.Databag{certificateKey: blocks[0], caKey: strings.Join(blocks, "\n"), chainKey: string(list), versionKey: "0"},
		juju.Databag{certificatesKey: string(list), versionKey: "1"}, err
}

// decode returns the certificates under the given keys. A value may be PEM, or
// PEM in a JSON string or a JSON list: providers differ.
func decode(theirs juju.Databag, keys ...string) ([]*x509.Certificate, error) {
	var certs []*x509.Certificate
	for _, key := range keys {
		if size := len(theirs[key]); size > maxValue {
			return nil, field.Invalid("%s is %d bytes long; the limit is %d", key, size, maxValue)
		}
		for _, text := range unquote(theirs[key]) {
			if strings.TrimSpace(text) == "" {
				continue
			}
			found, err := pki.ParseCertificates(text)
			if err != nil {
				return nil, field.Invalid("%s: %v", key, err)
			}
			certs = append(certs, found...)
		}
	}
	return certs, nil
}

func unquote(value string) []string {
	var list []string
	if json.Unmarshal([]byte(value), &list) == nil {
		return list
	}
	var text string
	if json.Unmarshal([]byte(value), &text) == nil {
		return []string{text}
	}
	return []string{value}
}
