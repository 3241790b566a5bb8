module github.com/gateway-tls/gateway-tls/tests

go 1.26.0

require (
	github.com/stretchr/testify v1.12.1
	gopkg.in/yaml.v3 v3.0.1
	istio.io/api v1.32.0
	sigs.k8s.io/gateway-api v1.6.3
)

require go.yaml.in/yaml/v3 v3.0.5 // indirect

replace github.com/gateway-tls/gateway-tls => ..
