# active: serving HTTPS; authenticating through keeper; certificate for shop.example from ca, valid until 2030-04-01T00:00:00Z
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
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: gateway-tls-authn-filter
  namespace: kubeflow
  labels:
    app.kubernetes.io/instance: gateway-tls-kubeflow
    app.kubernetes.io/managed-by: gateway-tls
    gateway-tls.github.io/app: gateway-tls
    gateway-tls.github.io/model: kubeflow
  annotations:
    envoyfilter.istio.io/referenced-services: keeper.kubeflow.svc.cluster.local
    gateway-tls.github.io/format: "1"
    gateway-tls.github.io/source: ingress-auth:4
spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
          portNumber: 8080
      patch:
        operation: INSERT_FIRST
        value:
          name: envoy.filters.http.ext_authz
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
            failure_mode_allow: false
            http_service:
              server_uri:
                cluster: outbound|8080||keeper.kubeflow.svc.cluster.local
                timeout: 10s
                uri: http://keeper.kubeflow.svc.cluster.local:8080
            transport_api_version: V3
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
          portNumber: 8443
      patch:
        operation: INSERT_FIRST
        value:
          name: envoy.filters.http.ext_authz
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
            failure_mode_allow: false
            http_service:
              server_uri:
                cluster: outbound|8080||keeper.kubeflow.svc.cluster.local
                timeout: 10s
                uri: http://keeper.kubeflow.svc.cluster.local:8080
            transport_api_version: V3
  workloadSelector:
    labels:
      istio: ingressgateway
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
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":8443,"redirect":true,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/source: certificates:3
spec:
  selector:
    istio: ingressgateway
  servers:
    - hosts:
        - '*'
      port:
        name: https
        number: 8443
        protocol: HTTPS
      tls:
        credentialName: istio-gateway-gateway-secret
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
    gateway-tls.github.io/layout: '{"kind":"istio","name":"istio-gateway","namespace":"kubeflow","podNamespace":"kubeflow","service":"istio-ingressgateway-workload","selector":{"istio":"ingressgateway"},"httpPort":8080,"httpsPort":8443,"redirect":true,"requireTLS":false,"requireAuth":false}'
    gateway-tls.github.io/source: certificates:3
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
---
apiVersion: networking.istio.io/v1
kind: VirtualService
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
  gateways:
    - kubeflow/istio-gateway-redirect
  hosts:
    - '*'
  http:
    - redirect:
        port: 443
        redirectCode: 302
        scheme: https
