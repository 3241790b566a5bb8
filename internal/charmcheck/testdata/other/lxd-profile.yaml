config:
  security.nesting: true
  limits.memory: 1GB #! is not allowed
devices:
  kvm: {type: unix-char, path: /dev/kvm}
  root: {type: disk} #! must be unix-char
