package pki_test

import (
	"fmt"

	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func ExampleParseNames() {
	names, err := pki.ParseNames("https://Shop.Example.com/; Bücher.example., [2001:DB8::1]")
	fmt.Println(names, err)
	// Output: shop.example.com, xn--bcher-kva.example, 2001:db8::1 <nil>
}

func ExampleNames_Uncovered() {
	certified := pki.MustParseNames("*.example.com")
	fmt.Println(certified.Uncovered(pki.MustParseNames("example.com, shop.example.com")))
	// Output: example.com
}

func ExampleParsePair() {
	_, err := pki.ParsePair("./tls.crt", "./tls.key", "")
	fmt.Println(err)
	// Output: tls-crt: found no PEM block; supply the file's contents, from its BEGIN line to its END line, not its name (write tls-crt#file=PATH)
}
