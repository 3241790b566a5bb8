// Tool is the benchmark's hook tool: jujutest's client and nothing else.
package main

import (
	"os"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/hooktool"
)

func main() {
	hooktool.Main()
	_, _ = os.Stderr.WriteString("start this program through a link that has a hook tool's name\n")
	os.Exit(2)
}
