resource "juju_application" "tls_issuer" {
  name        = var.app_name
  model_uuid  = var.model
  units       = var.units
  config      = var.config
  constraints = var.constraints

  # Only cert-manager, and ACME with several units, need Kubernetes.
  trust = lookup(var.config, "cert-manager-issuer", "") != "" || (lookup(var.config, "acme-server", "") != "" && var.units > 1)

  charm {
    name     = "tls-issuer"
    base     = "ubuntu@22.04"
    channel  = var.channel
    revision = var.revision
  }
}
