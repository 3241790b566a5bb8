options:
  port:
    type: int
    default: 8080
    description: The port of the application's Service that gets the requests.
  strip-prefix:
    type: boolean
    default: false
    description: Remove the prefix from the path that the Service sees.
  prefix:
    type: string
    default: ""
    description: |
      The start of the paths to route, such as /hello/. Setting it selects
      Kubeflow's form of the interface, which gives no URL back. Empty selects
      Traefik's, where the prefix is /<model>-<application>.
  rewrite:
    type: string
    default: ""
    description: What replaces the prefix option in the path that the Service sees.
  auth-port:
    type: int
    default: 8080
    description: The port that checks requests, when ingress-auth is related.
