options:
  istio-namespace:
    type: string
    default: ""
    description: Namespace that istiod runs in. Empty means the model's.
  root-overlap:
    type: string
    default: 24h
    description: >-
      Time between the steps of a change of root, as a number and s, m, h, d or
      w. It should be at least the lifetime of the mesh's workload certificates.
      0 takes each step as soon as istiod has taken the one before.
  api-timeout:
    type: string
    default: 10s
    description: >-
      Deadline of one Kubernetes call, retries included. After one is missed the
      hook makes no more.
