options:
  message: {type: string, default: ready, description: The status message.}
  fail-in: {type: string, description: A hook that exits 1.}
  port: {type: int, default: 80, description: A number.}
  ratio: {type: float, default: 0.5, description: A fraction.}
  debug: {type: boolean, default: false, description: A switch.}
  token: {type: secret, description: A user secret.}
