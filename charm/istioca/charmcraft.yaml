# For those who pack with charmcraft; make pack needs none of this. The name,
# endpoints, options and actions are in the files beside this one. First run,
# at the repository's root:
#
#   make pack && mkdir -p charm/istioca/dist && cp dist/istio-ca_*.charm charm/istioca/dist
type: charm
base: ubuntu@22.04

platforms:
  amd64:
    build-on: [amd64, arm64]
    build-for: [amd64]
  arm64:
    build-on: [amd64, arm64]
    build-for: [arm64]

parts:
  dispatch:
    # Charmcraft's build container sees this folder alone, not the Go module.
    plugin: dump
    source: dist/istio-ca_${CRAFT_ARCH_BUILD_FOR}.charm
    source-type: zip
    prime:
      - dispatch
      - icon.svg
      - LICENSE
      - README.md
      - version
