// Command gateway-tls is the dispatch binary of the gateway-tls charm.
package main

import (
	"github.com/gateway-tls/gateway-tls/charm/gateway"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

func main() { juju.Main(gateway.New(kube.FromEnvironment)) }
