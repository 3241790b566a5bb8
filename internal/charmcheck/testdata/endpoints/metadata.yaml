name: shop-2 #! name must be lower-case letters
summary: yes #! not the boolean yes: put it in quotes
description: Sells things.
charm-user: nobody #! must be root, sudoer or non-root
subordinate: true #! needs a requires endpoint
provide: {} #! warning: provide is ignored by Juju: did you mean "provides"?
website: https://shop.example
provides:
  web: http
  juju-web: http #! has a reserved name
  info: juju-info #! reserved interface "juju-info"
  on: http #! put the key in quotes
  Admin: http #! warning: provides.Admin cannot be named in juju integrate
  bare: #! must be a string, not empty
requires:
  host: juju-info
  web: http #! same name as provides.web on line 9
  db: &db
    interface: mysql
    limit: "2"
    optional: no
  replica:
    <<: *db
    limit: 1.5 #! must be a whole number, not the number 1.5
    scope: local #! must be global or container
    optinal: true #! warning: requires.replica.optinal is ignored
  cache: #! needs the key "interface"
    optional: maybe #! must be true or false
  queue: amqp
  queue: kafka #! warning: requires.queue repeats the key on line 29
peers: #! must be a mapping, not empty
extra-bindings:
  public:
  db: #! same name as requires.db
  admin: space #! must have no value
assumes:
  - k8s-api
  - juju > 3.4 #! the only operators are >= and <
  - any-of:
      - juju >= 3.6-beta1
      - all-of: [juju < 3, juju == 2.9] #! assumes[2].any-of[1].all-of[1] is malformed
  - one-of: [k8s-api] #! any-of or all-of
series: [jammy] #! cannot be mixed with assumes on line 36
