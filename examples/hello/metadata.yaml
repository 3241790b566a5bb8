name: hello
summary: Asks a gateway for ingress and shows what it was given.
description: |
  The smallest charm on the far side of each of gateway-tls's endpoints. It
  runs no server: requests go to the Kubernetes Service with the application's
  name, on the port in its configuration.

assumes:
  - juju >= 3.4

requires:
  ingress:
    interface: ingress
    limit: 1
  ingress-auth:
    interface: ingress-auth
    limit: 1
    optional: true
  gateway-info:
    interface: istio-gateway-info
    limit: 1
    optional: true
  receive-ca-cert:
    interface: certificate_transfer
    optional: true
