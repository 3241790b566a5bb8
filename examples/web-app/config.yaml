options:
  listen:
    type: string
    default: 127.0.0.1:8080
    description: |
      The address and port to serve on. The default is safe under minijuju, where
      the server runs on your own machine. On Kubernetes use 0.0.0.0:8080, or
      neither clients nor Prometheus can reach it.
  greeting:
    type: string
    default: Hello
    description: The first line of the page.
