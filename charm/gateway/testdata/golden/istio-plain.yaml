# active: serving plain HTTP; for HTTPS integrate a certificate provider or set tls-secret-id
apiVersion: networking.istio.io/v1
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
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":8443,"redirect":true,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/sites: '{"names":"shop.example","hostname":"shop.example"}'
spec:
  selector:
    istio: ingressgateway
  servers:
    - hosts:
        - '*'
      port:
        name: http
        number: 8080
        protocol: HTTP
---
apiVersion: networking.istio.io/v1
kind: VirtualService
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
  gateways:
    - kubeflow/istio-gateway
  hosts:
    - '*'
  http:
    - match:
        - uri:
            prefix: /notebook/
      rewrite:
        uri: /
      route:
        - destination:
            host: notebook.kubeflow.svc.cluster.local
            port:
              number: 8888
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: gateway-tls-web-1
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/source: ingress:1
spec:
  gateways:
    - kubeflow/istio-gateway
  hosts:
    - '*'
  http:
    - match:
        - uri:
            exact: /shop-web
        - uri:
            prefix: /shop-web/
      rewrite:
        uri: /
      route:
        - destination:
            host: web.shop.svc.cluster.local
            port:
              number: 8080
