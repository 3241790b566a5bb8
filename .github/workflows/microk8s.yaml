name: MicroK8s

on:
  push:
    branches: [main]
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

env:
  ISTIO: 1.27.1
  GATEWAY_API: v1.3.0

jobs:
  integration:
    name: Juju ${{ matrix.juju }}
    runs-on: ubuntu-24.04
    timeout-minutes: 210
    strategy:
      fail-fast: false
      matrix:
        include:
          - {juju: "3.4", microk8s: "1.29"}
          - {juju: "3.6", microk8s: "1.32"}
          - {juju: "4.0", microk8s: "1.32"}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"

      - name: Install MicroK8s
        env:
          CHANNEL: ${{ matrix.microk8s }}-strict/stable
        run: |
          sudo snap install microk8s --channel "$CHANNEL"
          sudo usermod --append --groups snap_microk8s "$USER"
          sudo microk8s status --wait-ready --timeout 300
          # A new cluster refuses add-ons for a while, and their deployments appear late.
          retry() {
            for _ in $(seq 29); do
              "$@" && return
              sleep 10
            done
            "$@"
          }
          for addon in dns hostpath-storage rbac metallb:10.64.140.43-10.64.140.49; do
            retry sudo microk8s enable "$addon"
          done
          mkdir -p ~/.kube
          sudo microk8s config | install -m 600 /dev/stdin ~/.kube/config
          for deployment in coredns hostpath-provisioner; do
            retry kubectl -n kube-system rollout status "deployment/$deployment" --timeout=20s
          done

      # Not the istio add-on, which installs whatever Istio tagged last.
      - name: Install Istio and the Gateway API
        working-directory: ${{ runner.temp }}
        run: |
          kubectl apply --server-side -f "https://github.com/kubernetes-sigs/gateway-api/releases/download/$GATEWAY_API/standard-install.yaml"
          curl -fsSLO "https://github.com/istio/istio/releases/download/$ISTIO/istioctl-$ISTIO-linux-amd64.tar.gz"
          tar -xzf "istioctl-$ISTIO-linux-amd64.tar.gz"
          ./istioctl install --skip-confirmation --set values.pilot.resources.requests.memory=256Mi

      - name: Bootstrap Juju
        env:
          CHANNEL: ${{ matrix.juju }}/stable
        run: |
          sudo snap install juju --channel "$CHANNEL"
          mkdir -p ~/.local/share
          sg snap_microk8s -c 'juju bootstrap microk8s'

      - run: sg snap_microk8s -c 'make integration'

      - name: Show the cluster
        if: failure()
        run: |
          kubectl get pods,services,events --all-namespaces
          sg snap_microk8s -c 'juju debug-log --model controller --replay --no-tail'
