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
    present one is served until its successor is verified. A request that is still
    pending is returned and stays in place, unless it was denied. Run it on the leader.
  params:
    host:
      type: string
      description: Renew only the certificate that serves this name.
    force:
      type: boolean
      default: false
      description: Replace a pending request too, although a signer may be working on it.
  additionalProperties: false
show-routes:
  description: >-
    List each related application with its URL, its backend and whether it is
    served, or why not. Run it on the leader.
  additionalProperties: false
check-gateway:
  description: >-
    Connect to the gateway as a client would, for each host. Report whether it
    serves the stored certificate, whether that verifies, and what HTTP and HTTPS
    answer. It fails if clients would, or if the visits take more than 45 s. Run it
    on the leader.
  params:
    address:
      type: string
      default: ""
      description: >-
        Host name or IP address to connect to, in place of the gateway's own. A
        port replaces that of HTTPS, or that of HTTP while there is no certificate.
  additionalProperties: false
