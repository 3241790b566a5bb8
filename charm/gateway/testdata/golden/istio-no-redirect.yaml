# blocked: Service kubeflow/istio-ingressgateway-workload does not expose port 9443 (it has 80, 443); add it there, or change https-port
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
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":9443,"redirect":false,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/source: certificates:3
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
    - hosts:
        - '*'
      port:
        name: https
        number: 9443
        protocol: HTTPS
      tls:
        credentialName: istio-gateway-gateway-secret
        mode: SIMPLE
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
