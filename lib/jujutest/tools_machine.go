package jujutest

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

func networkGet(in *invocation) (any, error) {
	if len(in.Words) == 0 {
		return nil, toolio.Usagef("no arguments specified")
	}
	if in.Has("r") || in.relation != nil {
		v, err := in.chosenRelation()
		if err != nil {
			return nil, err
		}
		if v.side.rel.gone {
			return nil, errors.NotFoundf("relation %d", v.side.rel.id)
		}
	}
	if !in.charm.hasBinding(in.Word(0)) {
		return nil, fmt.Errorf("no network config found for binding %q", in.Word(0))
	}
	network, ok := in.unit.networks[in.Word(0)]
	if !ok {
		device := juju.NetworkInterface{Addresses: []juju.NetworkAddress{{Value: address}}}
		network = juju.Network{Interfaces: []juju.NetworkInterface{device}, IngressAddresses: []string{address}, EgressSubnets: []string{address + "/32"}}
	}
	var devices []object
	for _, device := range network.Interfaces {
		var addresses []object
		for _, a := range device.Addresses {
			addresses = append(addresses, object{"hostname": a.Hostname, "value": a.Value, "cidr": a.CIDR})
		}
		devices = append(devices, object{"mac-address": device.MACAddress, "interface-name": device.Name, "addresses": addresses})
	}
	selected := object{
		"bind-address": network.BindAddress(), "primary-address": network.BindAddress(),
		"ingress-address": cmp.Or(network.IngressAddresses...), "egress-subnets": network.EgressSubnets,
	}
	maps.DeleteFunc(selected, func(flag string, _ any) bool { return !in.On(flag) })
	switch len(selected) {
	case 0:
		return object{"bind-addresses": devices, "egress-subnets": network.EgressSubnets, "ingress-addresses": network.IngressAddresses}, nil
	case 1:
		return selected[sortedKeys(selected)[0]], nil
	}
	return selected, nil
}

func resourceGet(in *invocation) error {
	if len(in.Words) == 0 {
		return toolio.Usagef("missing required resource name")
	}
	path, ok := in.unit.app.resources[in.Word(0)]
	if !ok {
		return fmt.Errorf("could not download resource: resource#%s/%s not found", in.unit.app.name, in.Word(0))
	}
	in.stdout = []byte(path)
	return nil
}

func credentialGet(in *invocation) (any, error) {
	switch {
	case !in.c.version.atLeast(3, 6, 10):
		return nil, errors.New(`cannot access cloud credentials: credential-get on a "caas" model not supported`)
	case !in.unit.app.trust:
		return nil, fmt.Errorf("cannot access cloud credentials: %w", errDenied)
	}
	return object{
		"type": "kubernetes", "name": "local", "region": "localhost", "is-controller-cloud": true,
		"credential": object{"auth-type": "empty"},
	}, nil
}

func jujuReboot(in *invocation) error {
	if in.op.event.Action != "" {
		return errors.New("juju-reboot is not supported when running an action.") //nolint:revive // Juju's own words
	}
	return errors.New("juju-reboot is not supported on Kubernetes")
}
