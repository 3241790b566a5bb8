bases:
  - {name: ubuntu, channel: 22.04/stable, architectures: [x86_64, ppc64le]}
  - name: debian #! must be ubuntu
    channel: 22.04 #! put it in quotes
    architectures: [armhf] #! must be amd64
  - name: ubuntu #! needs the key "channel"
  - {name: ubuntu, channel: 24.04/nightly} #! a release such as
