package keystore_test

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"log"
	"maps"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/keystore"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func ExampleFiles() {
	pair := selfSigned()
	formats, err := keystore.ParseFormats("JKS, p12")
	if err != nil {
		log.Fatal(err)
	}
	first, err := keystore.Files(formats, pair, "changeit", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slices.Sorted(maps.Keys(first)))

	second, err := keystore.Files(formats, pair, "changeit", first)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("unchanged:", maps.EqualFunc(first, second, bytes.Equal))
	// Output:
	// [keystore.jks keystore.p12 truststore.jks truststore.p12]
	// unchanged: true
}

func selfSigned() pki.Pair {
	key, err := pki.ECDSAP256.Generate()
	if err != nil {
		log.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{"example.com"}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		log.Fatal(err)
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		log.Fatal(err)
	}
	return pki.Pair{Key: key, Chain: pki.Chain{cert}}
}
