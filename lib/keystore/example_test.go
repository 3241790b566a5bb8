package keystore_test

import (
	"bytes"
	"crypto/x509/pkix"
	"fmt"
	"log"
	"maps"
	"slices"
	"time"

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
	pair, err := pki.NewRoot(key, pkix.Name{CommonName: "Example"}, time.Now(), time.Now().AddDate(1, 0, 0))
	if err != nil {
		log.Fatal(err)
	}
	return pair
}
