# An HTTPS gateway with a CA of its own, on a cluster that already runs Istio.
# After make pack, at the repository's root:
#
#   juju deploy ./examples/bundle.yaml --trust
bundle: kubernetes

applications:
  gateway-tls:
    charm: ../dist/gateway-tls_amd64.charm
    scale: 1
    trust: true
    options:
      csr-domain-name: shop.example
      # Where istioctl puts its gateway.
      gateway-namespace: istio-system
      gateway-service-name: istio-ingressgateway
  tls-issuer:
    charm: ../dist/tls-issuer_amd64.charm
    scale: 1

relations:
  - - gateway-tls:certificates
    - tls-issuer:certificates
