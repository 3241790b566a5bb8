// Command tls-issuer is the dispatch binary of the tls-issuer charm.
package main

import (
	"github.com/gateway-tls/gateway-tls/charm/issuer"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/kube"
)

func main() { juju.Main(issuer.New(kube.FromEnvironment)) }
