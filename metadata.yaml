name: gateway-tls
display-name: Gateway TLS
summary: Keeps an Istio or Gateway API Gateway and its TLS certificate in step.
description: |
  gateway-tls gets a certificate over the tls-certificates relation, or takes
  your own, and keeps a Gateway, its TLS Secret and its routes in step with it.
  It renews without an outage. Removing the relation deletes the key and the
  Secret and leaves the site answering over HTTP.

  It configures a gateway; it does not install Istio. Deploy it with --trust.
source: https://github.com/gateway-tls/gateway-tls
issues: https://github.com/gateway-tls/gateway-tls/issues

assumes:
  - k8s-api
  - juju >= 3.4
  # On the releases in between, no charm can create a secret in a cluster with RBAC.
  - any-of:
      - juju < 4.0.11
      - juju >= 4.0.14

charm-user: non-root

requires:
  certificates:
    interface: tls-certificates
    limit: 64
    optional: true
  forward-auth:
    interface: forward_auth
    optional: true
  client-ca-cert:
    interface: certificate_transfer
    optional: true
  receive-ca-cert:
    interface: certificate_transfer
    optional: true

provides:
  ingress:
    interface: ingress
    optional: true
  acme-challenge:
    interface: ingress
    limit: 1
    optional: true
  ingress-auth:
    interface: ingress-auth
    optional: true
  gateway-info:
    interface: istio-gateway-info
    optional: true
  send-ca-cert:
    interface: certificate_transfer
    optional: true
  metrics-endpoint:
    interface: prometheus_scrape
    optional: true
  grafana-dashboard:
    interface: grafana_dashboard
    optional: true

peers:
  peers:
    interface: gateway_tls_peers
