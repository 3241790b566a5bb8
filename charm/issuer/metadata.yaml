name: tls-issuer
display-name: TLS Issuer
summary: Signs certificates with its own CA, with yours, through cert-manager or by ACME.
description: |
  tls-issuer provides the tls-certificates relation. It signs with a CA of its
  own that rolls over without an outage, with a root or intermediate that you
  import, through any cert-manager issuer in the cluster, or through an ACME
  server such as Let's Encrypt.

  It needs --trust only for cert-manager, and for ACME with more than one unit.
source: https://github.com/gateway-tls/gateway-tls
issues: https://github.com/gateway-tls/gateway-tls/issues

assumes:
  - juju >= 3.4
  # On the releases in between, no charm can create a secret in a cluster with RBAC.
  - any-of:
      - juju < 4.0.11
      - juju >= 4.0.14

charm-user: non-root

provides:
  certificates:
    interface: tls-certificates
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

requires:
  acme-challenge:
    interface: ingress
    limit: 1
    optional: true

peers:
  peers:
    interface: tls_issuer_peers
