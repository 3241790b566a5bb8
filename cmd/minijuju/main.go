// Minijuju runs charms on this machine, behind juju's command line.
//
//	minijuju add-model dev
//	minijuju deploy ./my-charm_amd64.charm
//	minijuju status
//	minijuju sim stop
//
// See "minijuju help", and docs/authors/minijuju.md.
package main

import (
	"os"

	"github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/cli"
	_ "github.com/gateway-tls/gateway-tls/cmd/minijuju/internal/early" // Acts as the hook tools.
)

func main() { os.Exit(cli.Main()) }
