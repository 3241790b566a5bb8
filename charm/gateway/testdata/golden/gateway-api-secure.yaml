# active: serving HTTPS; certificate for shop.example from ca, valid until 2030-04-01T00:00:00Z
apiVersion: v1
kind: Secret
metadata:
  name: istio-gateway-gateway-secret
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/source: certificates:3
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
    gateway-tls.github.io/claims: shop.example
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/layout: '{"kind":"gateway-api","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"","class":"traefik","httpPort":80,"httpsPort":443,"redirect":true,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/source: certificates:3
spec:
  gatewayClassName: traefik
  listeners:
    - allowedRoutes:
        namespaces:
          from: Same
      name: http
      port: 80
      protocol: HTTP
    - allowedRoutes:
        namespaces:
          from: All
      name: https
      port: 443
      protocol: HTTPS
      tls:
        certificateRefs:
          - group: ""
            kind: Secret
            name: istio-gateway-gateway-secret
        mode: Terminate
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: gateway-tls-notebook-2
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/source: ingress:2
spec:
  parentRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: istio-gateway
      namespace: kubeflow
      sectionName: https
  rules:
    - backendRefs:
        - group: ""
          kind: Service
          name: notebook
          port: 8888
          weight: 1
      filters:
        - type: URLRewrite
          urlRewrite:
            path:
              replacePrefixMatch: /
              type: ReplacePrefixMatch
      matches:
        - path:
            type: PathPrefix
            value: /notebook/
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: istio-gateway-redirect
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
spec:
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
  name: kubeflow-gateway-tls-web-1
  namespace: shop
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/source: ingress:1
spec:
  parentRefs:
    - group: gateway.networking.k8s.io
      kind: Gateway
      name: istio-gateway
      namespace: kubeflow
      sectionName: https
  rules:
    - backendRefs:
        - group: ""
          kind: Service
          name: web
          port: 8080
          weight: 1
      filters:
        - type: URLRewrite
          urlRewrite:
            path:
              replacePrefixMatch: /
              type: ReplacePrefixMatch
      matches:
        - path:
            type: PathPrefix
            value: /shop-web
