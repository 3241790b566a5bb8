show-certificate:
  description: >-
    Show the CA in cacerts: its source, issuer, serial, validity, next renewal
    and chain, with the roots in cacerts and those that istiod publishes. Never
    shows the key. Run it on the leader.
  additionalProperties: false
renew-certificate:
  description: >-
    Request a new CA on a new key from every related provider. The present one
    stays until its successor has been checked. Run it on the leader.
  additionalProperties: false
restart-istiod:
  description: >-
    Replace istiod's pods, as kubectl rollout restart does, so that they read
    cacerts afresh. Run it on the leader.
  additionalProperties: false
