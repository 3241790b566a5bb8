name: https-server
summary: Serves HTTPS with a certificate from the tls-certificates relation.
description: |
  https-server runs OpenSSL's test server in a workload container. It restarts
  the server when the certificate is renewed, and stops it and deletes the key
  when the relation is removed.

assumes:
  - k8s-api
  - juju >= 3.4
  # On the releases in between, no charm can create a secret in a cluster with RBAC.
  - any-of:
      - juju < 4.0.11
      - juju >= 4.0.14

charm-user: non-root

containers:
  server:
    resource: server-image

resources:
  server-image:
    type: oci-image
    description: Any image that has the openssl command.

requires:
  certificates:
    interface: tls-certificates
    limit: 1
