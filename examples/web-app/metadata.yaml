name: "web-app"
summary: Runs a web application on a PostgreSQL database.
description: |
  web-app runs a web server in a workload container, and gives it a database.
  It offers the server's metrics and a dashboard, and forwards its logs.

assumes:
  - k8s-api
  - juju >= 3.4

charm-user: non-root

containers:
  app:
    resource: app-image

resources:
  app-image:
    type: oci-image
    description: An image that has the application on its PATH.

requires:
  database:
    interface: postgresql_client
    limit: 1
  logging:
    interface: loki_push_api
    optional: true

provides:
  metrics-endpoint:
    interface: prometheus_scrape
    optional: true
  grafana-dashboard:
    interface: grafana_dashboard
    optional: true
