output "app_name" {
  description = "Name of the deployed application."
  value       = juju_application.istio_ca.name
}

output "provides" {
  description = "Endpoints that the charm provides."
  value = {
    grafana_dashboard = "grafana-dashboard"
    metrics_endpoint  = "metrics-endpoint"
  }
}

output "requires" {
  description = "Endpoints that the charm requires."
  value = {
    certificates = "certificates"
  }
}
