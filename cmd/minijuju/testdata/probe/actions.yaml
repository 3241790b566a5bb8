echo:
  description: Returns its parameters as JSON.
  params:
    count: {type: integer, default: 1}
refuse:
  description: Calls action-fail.
crash:
  description: Exits 3.
