options:
  title:
  motto: {default: Hello}
  ratio: {type: float, default: 1}
  count: {type: int, default: "3"}
  token: {type: secret, default: ""}
  country: {type: string, default: NO} #! not the boolean NO: put it in quotes
  release: {default: 22.04} #! not the number 22.04: put it in quotes
  debug: {type: bool} #! must be string, int, float, boolean or secret
  port: {type: int, default: 80.5} #! must be of type int
  hosts: {type: string, default: [a]} #! must be a string, not a list
  password: {type: secret, default: hunter2} #! a secret: URI
  size: {type: int, defualt: 1} #! warning: options.size.defualt is ignored by Juju: did you mean "default"?
  colour: red #! must be a mapping
