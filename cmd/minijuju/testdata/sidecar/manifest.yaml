bases:
  - {name: ubuntu, channel: "22.04"}
