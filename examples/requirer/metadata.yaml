name: requirer
summary: The smallest charm that obtains and renews a certificate.
description: An example of lib/tlscerts.
assumes:
  - juju >= 3.4
requires:
  certificates:
    interface: tls-certificates
