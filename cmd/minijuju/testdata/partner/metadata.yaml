name: partner
summary: The other side of probe's relation
description: A shell charm for minijuju's tests.
provides:
  greeting: {interface: greeting}
