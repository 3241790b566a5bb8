name: requirer
summary: The smallest charm that obtains and renews a certificate.
description: An example of lib/tlscerts.
assumes:
  - juju >= 3.4
  # On the releases in between, no charm can create a secret in a cluster with RBAC.
  - any-of:
      - juju < 4.0.11
      - juju >= 4.0.14
requires:
  certificates:
    interface: tls-certificates
