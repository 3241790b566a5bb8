name: probe
summary: Reports what it is told
description: A shell charm for minijuju's tests.
requires:
  greeting: {interface: greeting}
peers:
  peers: {interface: probe-peers}
