name: shop #! needs the key "description"
summary: A shop.
resources:
  image: {type: oci-image}
  licence: {filename: licence.txt}
  theme: {type: file} #! needs the key "filename"
  logo: {filename: img/logo.png} #! without a folder
  jar: {type: archive} #! must be file or oci-image
storage:
  data:
    type: filesystem
    minimum-size: 2GiB
    multiple: {range: 1-3}
  disk:
    type: block
    location: /srv #! only for "type: filesystem"
    minimum-size: 2 GB #! a size such as 500M
    multiple: {range: 0} #! a count from 1
    properties: [fast] #! must be transient
  scratch: {} #! needs the key "type"
devices:
  gpu: {type: gpu, countmin: 2} #! countmin of 2, above its countmax of 1
containers:
  web:
    resource: image
    uid: 584792
    mounts:
      - {storage: data, location: /srv}
  worker:
    resource: licence #! "type: oci-image"
    gid: 1000 #! reserved range
    mounts:
      - storage: logs #! declare it under storage
        location: /var/log
      - storage: data #! needs the key "location"
