resource "juju_application" "gateway_tls" {
  name        = var.app_name
  model_uuid  = var.model
  units       = var.units
  config      = var.config
  constraints = var.constraints

  # The charm writes Gateways and Secrets.
  trust = true

  charm {
    name     = "gateway-tls"
    base     = "ubuntu@22.04"
    channel  = var.channel
    revision = var.revision
  }
}
