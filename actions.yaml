show-certificate:
  description: >-
    Show the certificate being served: names, issuer, serial, validity, next
    renewal, pending request, last error and chain. Never shows the key.
  params:
    host:
      type: string
      description: Show the certificate that serves this name, in place of the default one.
  additionalProperties: false
renew-certificate:
  description: >-
    Request a new certificate on a new key from every related provider. The
    present one is served until its successor is verified. Run it on the leader.
  params:
    host:
      type: string
      description: Renew only the certificate that serves this name.
  additionalProperties: false
