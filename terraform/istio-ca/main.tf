resource "juju_application" "istio_ca" {
  name        = var.app_name
  model_uuid  = var.model
  units       = var.units
  config      = var.config
  constraints = var.constraints
  trust       = true

  charm {
    name     = "istio-ca"
    base     = "ubuntu@22.04"
    channel  = var.channel
    revision = var.revision
  }
}
