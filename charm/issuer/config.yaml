options:
  ca-common-name:
    type: string
    default: tls-issuer
    description: >-
      Common name of the charm's own CA. Changing it rolls the CA over.
  root-ca-validity:
    type: string
    default: 3650d
    description: >-
      Lifetime of the charm's own CA, as a number and s, m, h, d or w. Changing
      it rolls the CA over.
  certificate-validity:
    type: string
    default: 90d
    description: >-
      Lifetime of new certificates, as a number and s, m, h, d or w. None
      outlives its CA. A cert-manager issuer is asked for it and may differ.
  ca-secret-id:
    type: secret
    description: >-
      User secret with a root or intermediate CA to sign with instead: tls-crt
      (the CA and its issuers) and tls-key, both PEM.
  cert-manager-issuer:
    type: string
    default: ""
    description: >-
      Sign through cert-manager instead: Issuer/NAME, ClusterIssuer/NAME, or
      KIND/NAME of an external issuer. Needs juju trust.
  cert-manager-issuer-group:
    type: string
    default: cert-manager.io
    description: API group of the issuer named in cert-manager-issuer.
  acme-server:
    type: string
    default: ""
    description: >-
      Get certificates from an ACME server instead: letsencrypt,
      letsencrypt-staging or the URL of a directory. Naming one accepts its terms
      of service. Integrate acme-challenge with the gateway for its challenges.
  acme-email:
    type: string
    default: ""
    description: Contact address for the ACME account.
  acme-profile:
    type: string
    default: ""
    description: >-
      Certificate profile of the ACME server, such as shortlived. Changing it
      orders every certificate again.
  acme-eab-secret-id:
    type: secret
    description: >-
      User secret with eab-kid and eab-hmac, for an ACME server that requires
      external account binding.
  acme-ca-certificates:
    type: string
    default: ""
    description: PEM roots for a private ACME server's own HTTPS.
  acme-challenge-port:
    type: int
    default: 8089
    description: Port on which the leader answers challenges from the gateway.
  allowed-domains:
    type: string
    default: ""
    description: >-
      Names that may be certified, separated by commas or white space.
      example.com allows itself and all below it, *.example.com only what is
      below, and an IP address itself. Empty allows any name.
  allow-ca-requests:
    type: boolean
    default: false
    description: Whether a requirer may get a CA certificate, and sign others with it.
  api-timeout:
    type: string
    default: 10s
    description: >-
      Deadline of one call to Kubernetes, retries included, or to the ACME server.
      After one is missed the hook makes no more.
