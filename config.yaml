options:
  csr-domain-name:
    type: string
    default: ""
    description: >-
      Names to certify, separated by commas or white space: DNS names, wildcards
      and IP addresses. If this, external-hostname and hosts are all empty, the
      gateway's address is certified.
  external-hostname:
    type: string
    default: ""
    description: >-
      Host in the URLs that applications are given. It is always certified. Empty
      means the first name in csr-domain-name that is no wildcard, or else the
      gateway's address.
  routing-mode:
    type: string
    default: path
    description: >-
      path serves an application at /<model>-<application>. subdomain serves it
      at <model>-<application>.<external-hostname>, from /.
  hosts:
    type: string
    default: ""
    description: |
      YAML that gives applications hosts of their own, each with its own key and
      certificate unless the default one covers it. At most 60. For example:
        shop.example: shop
        api.example: {application: api, provider: corporate-ca}
        "*.tenant.example": {application: tenants, secret: "secret:..."}
  default-gateway:
    type: string
    default: istio-gateway
    description: >-
      Name of the Gateway, in the model's namespace. The Secret is named
      <name>-gateway-secret.
  gateway-service-name:
    type: string
    default: istio-ingressgateway-workload
    description: >-
      Service in front of the gateway pods, which gives the address and the
      public ports. With gateway-kind=gateway-api the Gateway's status does.
  tls-secret-id:
    type: secret
    description: >-
      User secret with your own certificate: tls-crt, tls-key and optionally
      ca-crt, as PEM or as the files that your CA sent. When set it wins over the
      certificates relation.
  gateway-namespace:
    type: string
    default: ""
    description: >-
      Namespace of the gateway pods and their Service. Istio reads the Secret
      and the authentication filter only there. Empty means the model's. With
      gateway-kind=gateway-api the Secret stays beside the Gateway.
  gateway-kind:
    type: string
    default: istio
    description: >-
      What to manage: istio (networking.istio.io), gateway-api, or none (the
      Secret alone).
  gateway-class:
    type: string
    default: istio
    description: GatewayClass of the Gateway, with gateway-kind=gateway-api.
  gateway-selector:
    type: string
    default: istio=ingressgateway
    description: >-
      Labels of the gateway pods, as key=value pairs separated by commas, with
      gateway-kind=istio.
  http-port:
    type: int
    default: 0
    description: >-
      Port of the HTTP listener. 0 means 80 for gateway-api. For istio it means
      the port behind the Service's 80, or 8080 if it has none.
  https-port:
    type: int
    default: 0
    description: >-
      Port of the HTTPS listener. 0 means 443 for gateway-api. For istio it means
      the port behind the Service's 443, or 8443 if it has none.
  redirect-http:
    type: boolean
    default: true
    description: While there is a certificate, answer HTTP with a 302 redirect to HTTPS.
  require-tls:
    type: boolean
    default: false
    description: >-
      Never carry application traffic in plain text. Without a certificate HTTP
      then only redirects; with one and redirect-http=false it is closed.
  require-auth:
    type: boolean
    default: false
    description: >-
      Keep the gateway closed unless ingress-auth or forward-auth is related and
      enforced, and forward-auth protects at least one application.
  require-client-cert:
    type: boolean
    default: false
    description: >-
      Serve HTTPS only to clients with a certificate under a root from
      client-ca-cert. Implies require-tls. Any gateway but Istio is closed instead.
  min-tls-version:
    type: string
    default: ""
    description: >-
      Oldest version of TLS to accept: 1.2 or 1.3. Empty means the gateway's own
      default. A gateway that cannot enforce it is closed: Istio can do both, and
      Traefik 1.2.
  hsts-max-age:
    type: int
    default: 0
    description: >-
      Seconds for the Strict-Transport-Security header on HTTPS answers of
      related applications. 0 sends none. For that long, browsers refuse the
      plain HTTP that follows the removal of a certificate.
  gateway-annotations:
    type: string
    default: ""
    description: >-
      Annotations for the Service that a Gateway API controller makes, such as a
      load balancer's: key=value pairs separated by commas or lines, or YAML.
  key-type:
    type: string
    default: rsa-2048
    description: >-
      Type of each new private key: rsa-2048, rsa-3072, rsa-4096 or ecdsa-p256.
      Some providers sign RSA only.
  csr-subject:
    type: string
    default: ""
    description: Further subject fields for the request, as in O=Example,C=DE.
  renew-at:
    type: float
    default: 0.67
    description: Share of the certificate's lifetime after which to renew it, above 0 and below 1.
  api-timeout:
    type: string
    default: 10s
    description: >-
      Deadline of one Kubernetes call, retries included. After one is missed
      the hook makes no more.
  keystore-formats:
    type: string
    default: ""
    description: >-
      Java keystores to add to the Secret: jks, pkcs12 or both. Needs
      keystore-password-secret-id.
  keystore-password-secret-id:
    type: secret
    description: User secret whose key "password" protects the keystores.
