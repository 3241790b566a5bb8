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
    gateway-tls.github.io/hosts: '[{"host":"shop.example","source":"certificates:4"},{"host":"api.example","source":"certificates:5"},{"host":"*.tenant.example","source":"hosts"}]'
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":8443,"redirect":true,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/sites: '{"names":"","hosts":[{"name":"shop.example","application":"shop"},{"name":"api.example","application":"api","provider":"corporate"},{"name":"*.tenant.example","application":"tenants","secret":"secret:dof1bji4m0eg8cfj0o10"}]}'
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
kind: Gateway
metadata:
  name: istio-gateway-any-tenant-example-8f5a00b0
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: '*.tenant.example'
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":8443,"redirect":true,"requireTLS":false,"requireAuth":false}'
spec:
  selector:
    istio: ingressgateway
  servers:
    - hosts:
        - '*.tenant.example'
      port:
        name: https
        number: 8443
        protocol: HTTPS
      tls:
        credentialName: istio-gateway-any-tenant-example-8f5a00b0-tls
        mode: SIMPLE
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata:
  name: istio-gateway-api-example-b759d973
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: api.example
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":8443,"redirect":true,"requireTLS":false,"requireAuth":false}'
spec:
  selector:
    istio: ingressgateway
  servers:
    - hosts:
        - api.example
      port:
        name: https
        number: 8443
        protocol: HTTPS
      tls:
        credentialName: istio-gateway-api-example-b759d973-tls
        mode: SIMPLE
---
apiVersion: networking.istio.io/v1
kind: Gateway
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
    gateway-tls.github.io/hosts: '[{"host":"shop.example","source":"certificates:4"},{"host":"api.example","source":"certificates:5"},{"host":"*.tenant.example","source":"hosts"}]'
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":8443,"redirect":true,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/sites: '{"names":"","hosts":[{"name":"shop.example","application":"shop"},{"name":"api.example","application":"api","provider":"corporate"},{"name":"*.tenant.example","application":"tenants","secret":"secret:dof1bji4m0eg8cfj0o10"}]}'
spec:
  selector:
    istio: ingressgateway
  servers:
    - hosts:
        - '*'
      port:
        name: http-redirect
        number: 8080
        protocol: HTTP
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata:
  name: istio-gateway-shop-example-0f59463c
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/host: shop.example
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":8443,"redirect":true,"requireTLS":false,"requireAuth":false}'
spec:
  selector:
    istio: ingressgateway
  servers:
    - hosts:
        - shop.example
      port:
        name: https
        number: 8443
        protocol: HTTPS
      tls:
        credentialName: istio-gateway-shop-example-0f59463c-tls
        mode: SIMPLE
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: gateway-tls-api-2-api-example-b759d973
  namespace: kubeflow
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
  gateways:
    - kubeflow/istio-gateway-api-example-b759d973
  hosts:
    - api.example
  http:
    - match:
        - uri:
            prefix: /
      route:
        - destination:
            host: api.shop.svc.cluster.local
            port:
              number: 8080
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: gateway-tls-shop-1-shop-example-0f59463c
  namespace: kubeflow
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
  gateways:
    - kubeflow/istio-gateway-shop-example-0f59463c
  hosts:
    - shop.example
  http:
    - match:
        - uri:
            prefix: /
      route:
        - destination:
            host: shop.shop.svc.cluster.local
            port:
              number: 8080
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: gateway-tls-tenants-3-any-tenant-example-8f5a00b0
  namespace: kubeflow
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
  gateways:
    - kubeflow/istio-gateway-any-tenant-example-8f5a00b0
  hosts:
    - '*.tenant.example'
  http:
    - match:
        - uri:
            prefix: /
      route:
        - destination:
            host: tenants.shop.svc.cluster.local
            port:
              number: 8080
---
apiVersion: networking.istio.io/v1
kind: VirtualService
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
  gateways:
    - kubeflow/istio-gateway-redirect
  hosts:
    - '*.tenant.example'
  http:
    - redirect:
        port: 443
        redirectCode: 302
        scheme: https
---
apiVersion: networking.istio.io/v1
kind: VirtualService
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
  gateways:
    - kubeflow/istio-gateway-redirect
  hosts:
    - api.example
  http:
    - redirect:
        port: 443
        redirectCode: 302
        scheme: https
---
apiVersion: networking.istio.io/v1
kind: VirtualService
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
  gateways:
    - kubeflow/istio-gateway-redirect
  hosts:
    - shop.example
  http:
    - redirect:
        port: 443
        redirectCode: 302
        scheme: https
