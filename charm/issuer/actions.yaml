get-ca-certificate:
  description: >-
    Show the root that certificates are issued under (ca-certificate), and every
    root that a client should trust now (ca-bundle).
  additionalProperties: false
get-issued-certificates:
  description: List the published certificates by serial number. Run it on the leader.
  params:
    application:
      type: string
      description: List only this application's.
    serial:
      type: string
      description: Show only this certificate, with its chain. Hexadecimal, with or without colons.
  additionalProperties: false
revoke-certificate:
  description: >-
    Mark a certificate as revoked on its relation. Its request is not signed
    again. An ACME server is told to revoke it too; otherwise no CRL is
    published. Run it on the leader.
  params:
    serial:
      type: string
      description: Serial number, as get-issued-certificates or openssl shows it.
    reissue:
      type: boolean
      default: false
      description: Replace the certificate with a new one for the same key instead.
  required: [serial]
  additionalProperties: false
retry-requests:
  description: >-
    Try failed requests again now, once you have removed the cause. An ACME
    server's limits and Retry-After still hold. Run it on the leader.
  additionalProperties: false
rotate-ca:
  description: >-
    Replace the charm's own CA. The new root is published beside the old one,
    then every certificate is issued again. Run it on the leader.
  params:
    delay:
      type: string
      description: >-
        How long clients get to learn the new root before it signs. The default
        is 1m, or none if nothing is related to send-ca-cert.
    distrust-old:
      type: boolean
      default: false
      description: >-
        For a leaked key: switch at once and withdraw every earlier root.
        Connections fail until both ends have caught up.
  additionalProperties: false
