resource "juju_application" "tls_issuer" {
  name        = var.app_name
  model_uuid  = var.model
  units       = var.units
  config      = var.config
  constraints = var.constraints

  # Only signing through cert-manager needs Kubernetes.
  trust = lookup(var.config, "cert-manager-issuer", "") != ""

  charm {
    name     = "tls-issuer"
    base     = "ubuntu@22.04"
    channel  = var.channel
    revision = var.revision
  }
}
