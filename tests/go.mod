module github.com/gateway-tls/gateway-tls/tests

go 1.26.0

require (
	github.com/gateway-tls/gateway-tls v0.0.0-00010101000000-000000000000
	github.com/rogpeppe/go-internal v1.16.0
	github.com/stretchr/testify v1.12.1
	gopkg.in/yaml.v3 v3.0.1
	istio.io/api v1.32.0
	sigs.k8s.io/gateway-api v1.6.3
)

require (
	github.com/juju/errors v1.0.0 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/net v0.60.0 // indirect
	golang.org/x/sys v0.48.0 // indirect
	golang.org/x/text v0.42.0 // indirect
	golang.org/x/tools v0.49.0 // indirect
)

replace github.com/gateway-tls/gateway-tls => ..
