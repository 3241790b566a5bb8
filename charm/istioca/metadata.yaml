name: istio-ca
display-name: Istio CA
summary: Puts an Istio mesh under your own certificate authority.
description: |
  istio-ca gets an intermediate CA over the tls-certificates relation and keeps
  it in the Secret cacerts, with which istiod signs the mesh's certificates. It
  renews the CA without a restart, and changes roots in steps that keep
  workloads trusting each other.

  It does not install Istio. Deploy it with --trust.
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
    limit: 2

provides:
  metrics-endpoint:
    interface: prometheus_scrape
    optional: true
  grafana-dashboard:
    interface: grafana_dashboard
    optional: true

peers:
  peers:
    interface: istio_ca_peers
