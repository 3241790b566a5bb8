name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

concurrency: release

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  microk8s:
    uses: ./.github/workflows/microk8s.yaml

  publish:
    needs: [test, microk8s]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    environment: charmhub
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - run: sudo snap install charmcraft --classic

      # v1.2.0 goes to stable, and v1.2.0-rc.1 to candidate.
      - run: make publish
        env:
          CHANNEL: latest/${{ contains(github.ref_name, '-') && 'candidate' || 'stable' }}
          CHARMCRAFT_AUTH: ${{ secrets.CHARMCRAFT_AUTH }}

      - name: Attach the archives to a GitHub release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          sha256sum -- *.charm > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE" -- *.charm SHA256SUMS
