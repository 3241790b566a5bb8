restart:
back_up: {} #! not a valid action name
juju-run: {} #! reserved name
loose: #! warning: loose does not state additionalProperties
  params:
    force: {type: boolean}
restore:
  description: [a] #! must be a string
  parallel: "true" #! must be true or false
  required: path #! must be a list
  additionalProperties: false
  params:
    path: {type: string, pattern: "^/", minLength: 1}
    tries: {type: int} #! must be string, integer
    when: string #! must be a mapping
    mode: {enum: [a, a]} #! repeats "a"
    name: {pattern: "(?=x)"} #! not a Go regular expression
    level: {minimum: 5, maximum: 1} #! cannot be above maximum
    size: {exclusiveMinimum: true} #! needs minimum beside it
    parts:
      type: array
      maxItems: -1 #! a whole number from 0
      items: {$ref: "#/x"} #! write the schema out in place
    y: {type: number} #! put the key in quotes
