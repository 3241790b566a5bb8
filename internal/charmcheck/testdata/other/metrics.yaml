plan: {required: always} #! must be true or false
metrics:
  juju-units:
  users: {type: gauge, description: Users.}
  juju-time: {type: gauge} #! is built in
  orders: {type: counter, description: Orders.} #! gauge or absolute
