output "app_name" {
  description = "Name of the deployed application."
  value       = juju_application.tls_issuer.name
}

output "provides" {
  description = "Endpoints that the charm provides."
  value = {
    certificates      = "certificates"
    grafana_dashboard = "grafana-dashboard"
    metrics_endpoint  = "metrics-endpoint"
    send_ca_cert      = "send-ca-cert"
  }
}

output "requires" {
  description = "Endpoints that the charm requires."
  value = {
    acme_challenge = "acme-challenge"
  }
}
