# active: HTTPS on 3 of 3 hosts; certificate for shop.example from public, valid until 2030-04-01T00:00:00Z; certificate for api.example from corporate, valid until 2030-04-01T00:00:00Z; certificate for *.tenant.example from hosts, valid until 2031-01-01T00:00:00Z
apiVersion: v1
kind: Secret
metadata:
  name: istio-gateway-any-tenant-example-8f5a00b0-tls
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: '*.tenant.example'
    gateway-tls.github.io/source: hosts
type: kubernetes.io/tls
keys: [ca.crt, tls.crt, tls.key]
---
apiVersion: v1
kind: Secret
metadata:
  name: istio-gateway-api-example-b759d973-tls
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: api.example
    gateway-tls.github.io/source: certificates:5
type: kubernetes.io/tls
keys: [ca.crt, tls.crt, tls.key]
---
apiVersion: v1
kind: Secret
metadata:
  name: istio-gateway-shop-example-0f59463c-tls
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: shop.example
    gateway-tls.github.io/source: certificates:4
type: kubernetes.io/tls
keys: [ca.crt, tls.crt, tls.key]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: istio-gateway
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/claims: '*.tenant.example,api.example,shop.example'
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/hosts: '[{"host":"shop.example","source":"certificates:4"},{"host":"api.example","source":"certificates:5"},{"host":"*.tenant.example","source":"hosts"}]'
    gateway-tls.github.io/layout: '{"kind":"gateway-api","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"","class":"istio","httpPort":80,"httpsPort":443,"redirect":true,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/sites: '{"names":"","hosts":[{"name":"shop.example","application":"shop"},{"name":"api.example","application":"api","provider":"corporate"},{"name":"*.tenant.example","application":"tenants","secret":"secret:dof1bji4m0eg8cfj0o10"}]}'
spec:
  gatewayClassName: istio
  infrastructure:
    annotations:
      gateway-tls.github.io/managed: "true"
  listeners:
    - allowedRoutes:
        namespaces:
          from: All
      name: http
      port: 80
      protocol: HTTP
    - allowedRoutes:
        namespaces:
          from: All
      hostname: shop.example
      name: https-shop-example-0f59463c
      port: 443
      protocol: HTTPS
      tls:
        certificateRefs:
          - group: ""
            kind: Secret
            name: istio-gateway-shop-example-0f59463c-tls
        mode: Terminate
    - allowedRoutes:
        namespaces:
          from: All
      hostname: api.example
      name: https-api-example-b759d973
      port: 443
      protocol: HTTPS
      tls:
        certificateRefs:
          - group: ""
            kind: Secret
            name: istio-gateway-api-example-b759d973-tls
        mode: Terminate
    - allowedRoutes:
        namespaces:
          from: All
      hostname: '*.tenant.example'
      name: https-any-tenant-example-8f5a00b0
      port: 443
      protocol: HTTPS
      tls:
        certificateRefs:
          - group: ""
            kind: Secret
            name: istio-gateway-any-tenant-example-8f5a00b0-tls
        mode: Terminate
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: istio-gateway-redirect-any-tenant-example-8f5a00b0
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: '*.tenant.example'
spec:
  hostnames:
    - '*.tenant.example'
  parentRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: istio-gateway
      namespace: kubeflow
      sectionName: http
  rules:
    - filters:
        - requestRedirect:
            scheme: https
            statusCode: 302
          type: RequestRedirect
      matches:
        - path:
            type: PathPrefix
            value: /
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: istio-gateway-redirect-api-example-b759d973
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: api.example
spec:
  hostnames:
    - api.example
  parentRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: istio-gateway
      namespace: kubeflow
      sectionName: http
  rules:
    - filters:
        - requestRedirect:
            scheme: https
            statusCode: 302
          type: RequestRedirect
      matches:
        - path:
            type: PathPrefix
            value: /
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: istio-gateway-redirect-shop-example-0f59463c
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: shop.example
spec:
  hostnames:
    - shop.example
  parentRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: istio-gateway
      namespace: kubeflow
      sectionName: http
  rules:
    - filters:
        - requestRedirect:
            scheme: https
            statusCode: 302
          type: RequestRedirect
      matches:
        - path:
            type: PathPrefix
            value: /
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: kubeflow-gateway-tls-api-2-api-example-b759d973
  namespace: shop
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: api.example
    gateway-tls.github.io/source: ingress:2
spec:
  hostnames:
    - api.example
  parentRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: istio-gateway
      namespace: kubeflow
      sectionName: https-api-example-b759d973
  rules:
    - backendRefs:
        - group: ""
          kind: Service
          name: api
          port: 8080
          weight: 1
      matches:
        - path:
            type: PathPrefix
            value: /
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: kubeflow-gateway-tls-shop-1-shop-example-0f59463c
  namespace: shop
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: shop.example
    gateway-tls.github.io/source: ingress:1
spec:
  hostnames:
    - shop.example
  parentRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: istio-gateway
      namespace: kubeflow
      sectionName: https-shop-example-0f59463c
  rules:
    - backendRefs:
        - group: ""
          kind: Service
          name: shop
          port: 8080
          weight: 1
      matches:
        - path:
            type: PathPrefix
            value: /
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: kubeflow-gateway-tls-tenants-3-any-tenant-example-8f5a00b0
  namespace: shop
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: '*.tenant.example'
    gateway-tls.github.io/source: ingress:3
spec:
  hostnames:
    - '*.tenant.example'
  parentRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: istio-gateway
      namespace: kubeflow
      sectionName: https-any-tenant-example-8f5a00b0
  rules:
    - backendRefs:
        - group: ""
          kind: Service
          name: tenants
          port: 8080
          weight: 1
      matches:
        - path:
            type: PathPrefix
            value: /
