// Package early answers a hook-tool call while the program is still starting.
//
// Every hook tool is a link to minijuju, and a hook makes dozens of calls. Go
// initialises a package as soon as its own imports are ready, in order of import
// path, so this one comes before client-go and the other packages that take
// milliseconds to start. It must import nothing more.
package early

import "github.com/gateway-tls/gateway-tls/lib/jujutest/hooktool"

func init() { hooktool.Main() }
