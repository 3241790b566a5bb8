// Minijuju runs charms on this machine, behind juju's command line.
//
//	minijuju add-model dev
//	minijuju deploy ./my-charm_amd64.charm
//	minijuju status
//	minijuju sim stop
//
// See "minijuju help", and docs/minijuju.md.
package main

import (
	"os"

	_ "github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/early" // Acts as the hook tools.
	"github.com/gateway-tls/gateway-tls/internal/minijuju"
)

func main() { os.Exit(minijuju.Main()) }
