name: shop
summary: A shop.
description: Sells things.
min-juju-version: 2.9.0 #! write "assumes: [juju >= VERSION]"
deployment: #! needs "series: [kubernetes]"
  mode: sidecar #! must be operator or workload
tags: shop #! must be a list
terms: [owner/licence/1, Licence] #! terms[1] must be a term
payloads:
  app-: {type: docker} #! a name of letters
