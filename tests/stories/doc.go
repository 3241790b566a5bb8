// Package stories holds gateway-tls's lifecycle stories: testscript files that
// reach the charms only through juju and kubectl, and wait for conditions. The
// same files run under minijuju (make test) and on MicroK8s (make integration).
//
// Each story has a model of its own. Besides testscript's commands it has:
//
//	[!] juju ARG...               run juju in the model
//	[!] kubectl ARG...            run kubectl in the model's namespace
//	await APP STATUS [REGEXP]     wait until the model rests with APP's leader in that status
//	await APP units N             ... with N units
//	await APP gone                ... without APP
//	eventually REGEXP ARG...      repeat kubectl until its output matches
//	capture NAME                  put the last output in $NAME
//	objects                       list what gateway-tls keeps in Kubernetes, in any namespace
//	private-keys                  count gateway-tls's private keys in Juju
//	ca-of APP                     save a provider's CA as APP.pem
//	handshake SECRET HOST CA      verify the Secret's pair for HOST against a CA file, and describe it
//	issue NAME HOST...            make NAME.crt and NAME.key, and their root NAME.pem
//	backend APP PORT              run a web server behind APP's Service
//	gateway FILE                  write the options for the platform's gateway: Traefik, or Istio on MicroK8s
//	fetch URL REGEXP [CA]         wait until that gateway's answer matches
//
// $MODEL is the model and its namespace; $GATEWAY_TLS, $TLS_ISSUER, $ISTIO_CA and
// $HELLO are the packed charms; $PROVIDER is the certificate provider under test.
// The condition [minijuju] marks what real Juju has no command for. The first
// three charms are deployed with a long api-timeout, for a busy machine's sake.
//
// Whenever await finds gateway-tls active, a client must verify each certificate
// that the status names or counts: through the gateway if the story has one, and
// otherwise from the Secret that the Gateway refers to.
//
// Istio Gateways that select the same pods clash across namespaces, so stories
// that run side by side set gateway-selector=story=$MODEL.
package stories
