variable "app_name" {
  description = "Name of the application in the model."
  type        = string
  default     = "istio-ca"
}

variable "channel" {
  description = "Charmhub channel to deploy from."
  type        = string
  default     = "latest/stable"
}

variable "config" {
  description = "Charm options, as listed in the charm's config.yaml."
  type        = map(string)
  default     = {}
}

variable "constraints" {
  description = "Juju constraints, such as arch=arm64."
  type        = string
  default     = null
}

variable "model" {
  description = "UUID of the Kubernetes model to deploy to."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", var.model))
    error_message = "Give the model's UUID, not its name: juju_model.NAME.uuid, or model-uuid from juju show-model."
  }
}

variable "revision" {
  description = "Charm revision. Null takes the newest in the channel."
  type        = number
  default     = null
}

variable "units" {
  description = "Number of units."
  type        = number
  default     = 1
}
