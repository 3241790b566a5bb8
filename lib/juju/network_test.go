package juju_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func TestSetPortsOpensAndClosesOnlyTheDifference(t *testing.T) {
	t.Parallel()
	set := func(ctx context.Context, h *juju.Hook) {
		check(h.SetPorts(ctx, juju.Port{Number: 443, Last: 443}, juju.Port{Number: 53, Protocol: "UDP"}, juju.Port{Number: 53, Protocol: juju.UDP}))
		assert.Equal(t, []juju.Port{{Number: 443, Protocol: juju.TCP}, {Number: 53, Protocol: juju.UDP}}, must(h.Ports(ctx)))
	}
	out := run(t, jujutest.State{Ports: []string{"80/tcp", "443/tcp"}}, updateStatus, set)
	assert.Equal(t, []string{"443/tcp", "53/udp"}, out.Ports)
	assert.Equal(t, []string{"opened-ports", "close-port", "open-port"}, tools(out.Record)[:3])

	assert.Equal(t, []string{"opened-ports", "status-set"}, tools(run(t, out.State, updateStatus, set).Record))
}

func TestPortsCanBeSetTwiceInAHook(t *testing.T) {
	t.Parallel()
	out := run(t, jujutest.State{Ports: []string{"80/tcp"}}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		check(h.SetPorts(ctx))
		assert.Empty(t, must(h.Ports(ctx)))
		check(h.SetPorts(ctx, juju.Port{Number: 80}, juju.Port{Protocol: juju.ICMP}))
	})
	assert.Equal(t, []string{"icmp", "80/tcp"}, out.Ports)
}

func TestPortsAreRightAfterJujuRefusesOne(t *testing.T) {
	t.Parallel()
	out := run(t, jujutest.State{Ports: []string{"80/tcp"}}, updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.ErrorContains(t, h.SetPorts(ctx, juju.Port{Number: 1, Last: 9}), "cannot open port 1-9/tcp: open-port: port ranges are not supported")
		check(h.SetPorts(ctx, juju.Port{Number: 80}))
	})
	assert.Equal(t, []string{"80/tcp"}, out.Ports)
}

func TestANetworkIsReadForAnEndpointOrARelation(t *testing.T) {
	t.Parallel()
	want := juju.Network{
		Interfaces:       []juju.NetworkInterface{{Addresses: []juju.NetworkAddress{{Value: "127.0.0.1"}}}},
		IngressAddresses: []string{"127.0.0.1"},
		EgressSubnets:    []string{"127.0.0.1/32"},
	}
	run(t, related(jujutest.RelationState{Endpoint: "db"}), updateStatus, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, want, must(h.Network(ctx, "feed")))
		assert.Equal(t, want, must(only(ctx, h, "db").Network(ctx)))
	})
}

func TestAMachinesAnswersAreReadInFull(t *testing.T) {
	t.Parallel()
	agent := newScripted(t, "update-status")
	agent.answers["opened-ports"] = `["8000-8080/udp"]`
	agent.answers["network-get"] = `{"bind-addresses":[{"mac-address":"02:00:00:00:00:01","interface-name":"eth0",` +
		`"addresses":[{"hostname":"h","value":"192.0.2.1","cidr":"192.0.2.0/24"}]}]}`
	agent.run(t, func(ctx context.Context, h *juju.Hook) {
		assert.Equal(t, []juju.Port{{Number: 8000, Last: 8080, Protocol: juju.UDP}}, must(h.Ports(ctx)))
		assert.Equal(t, []juju.NetworkInterface{{
			Name: "eth0", MACAddress: "02:00:00:00:00:01", Addresses: []juju.NetworkAddress{{Value: "192.0.2.1", Hostname: "h", CIDR: "192.0.2.0/24"}},
		}}, must(h.Network(ctx, "db")).Interfaces)
		check(h.Reboot(ctx))
	})
	assert.Contains(t, agent.calls, juju.Call{Tool: "juju-reboot"})
}

func TestTheBindAddressIsTheFirstThatHasAValue(t *testing.T) {
	t.Parallel()
	network := juju.Network{IngressAddresses: []string{"192.0.2.9"}}
	assert.Empty(t, network.BindAddress())
	network.Interfaces = []juju.NetworkInterface{
		{Name: "down", Addresses: []juju.NetworkAddress{{Hostname: "h"}}},
		{Name: "up", Addresses: []juju.NetworkAddress{{Value: "192.0.2.1"}, {Value: "192.0.2.2"}}},
	}
	assert.Equal(t, "192.0.2.1", network.BindAddress())
}
