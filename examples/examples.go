// Package examples holds the example charms that charmpack init can start from.
// It is not part of the library.
package examples

import "embed"

// Templates has one folder for each of those charms. The patterns leave out what
// a build may have put there.
//
//go:embed web-app/*.go web-app/*.yaml web-app/*.json web-app/*.md web-app/sample-server/*.go
var Templates embed.FS
