output "app_name" {
  description = "Name of the deployed application."
  value       = juju_application.gateway_tls.name
}

output "provides" {
  description = "Endpoints that the charm provides."
  value = {
    acme_challenge    = "acme-challenge"
    gateway_info      = "gateway-info"
    grafana_dashboard = "grafana-dashboard"
    ingress           = "ingress"
    ingress_auth      = "ingress-auth"
    metrics_endpoint  = "metrics-endpoint"
    send_ca_cert      = "send-ca-cert"
  }
}

output "requires" {
  description = "Endpoints that the charm requires."
  value = {
    certificates    = "certificates"
    client_ca_cert  = "client-ca-cert"
    forward_auth    = "forward-auth"
    receive_ca_cert = "receive-ca-cert"
  }
}
