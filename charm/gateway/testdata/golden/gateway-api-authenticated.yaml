# blocked: gateway closed: gateway-class=traefik, which is not installed, cannot enforce authentication; use Istio, or remove ingress-auth and forward-auth and unset require-auth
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
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/layout: '{"kind":"gateway-api","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"","class":"traefik","httpPort":80,"httpsPort":443,"redirect":true,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/source: certificates:3
spec:
  gatewayClassName: traefik
  listeners:
    - allowedRoutes:
        namespaces:
          from: Selector
          selector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: DoesNotExist
      name: http
      port: 80
      protocol: HTTP
    - allowedRoutes:
        namespaces:
          from: Selector
          selector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: DoesNotExist
      name: https
      port: 443
      protocol: HTTPS
      tls:
        certificateRefs:
          - group: ""
            kind: Secret
            name: istio-gateway-gateway-secret
        mode: Terminate
