options:
  names:
    type: string
    default: https-server.example
    description: DNS names and IP addresses to certify, separated by commas.
  listen:
    type: string
    default: 127.0.0.1:8443
    description: The address and port to serve on. To be reached from outside the pod, use 0.0.0.0:8443.
  directory:
    type: string
    default: /etc/https-server
    description: Where in the container to keep the certificate and key. Set it when deploying.
