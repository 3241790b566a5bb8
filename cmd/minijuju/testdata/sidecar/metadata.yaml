name: sidecar
summary: Runs a service under Pebble
description: A shell charm for minijuju's tests.
containers:
  web: {resource: image}
resources:
  image: {type: oci-image}
