// Command istio-ca is the dispatch binary of the istio-ca charm.
package main

import (
	"github.com/gateway-tls/gateway-tls/charm/istioca"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

func main() { juju.Main(istioca.New(kube.FromEnvironment)) }
