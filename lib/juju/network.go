package juju

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Protocol is the protocol of a [Port].
type Protocol string

// The protocols. ICMP has no port number.
const (
	TCP  Protocol = "tcp"
	UDP  Protocol = "udp"
	ICMP Protocol = "icmp"
)

// Port is a port that the unit opens.
type Port struct {
	Number int
	// Last, if above Number, ends a range. Kubernetes takes no ranges.
	Last int
	// Protocol is TCP if empty.
	Protocol Protocol
}

// String returns the form that Juju uses, such as "443/tcp".
func (p Port) String() string {
	p.Protocol = cmp.Or(Protocol(strings.ToLower(string(p.Protocol))), TCP)
	if p.Protocol == ICMP {
		return string(ICMP)
	}
	if p.Last > p.Number {
		return fmt.Sprintf("%d-%d/%s", p.Number, p.Last, p.Protocol)
	}
	return fmt.Sprintf("%d/%s", p.Number, p.Protocol)
}

func parsePort(text string) Port {
	if text == string(ICMP) {
		return Port{Protocol: ICMP}
	}
	numbers, protocol, _ := strings.Cut(text, "/")
	first, last, _ := strings.Cut(numbers, "-")
	port := Port{Protocol: Protocol(protocol)}
	port.Number, _ = strconv.Atoi(first)
	port.Last, _ = strconv.Atoi(last) // 0 without a range
	return port
}

// Ports returns the unit's open ports, with this hook's changes.
func (h *Hook) Ports(ctx context.Context) ([]Port, error) {
	if h.ports != nil {
		return slices.Clone(h.ports), nil
	}
	listed, err := decode[[]string](h.askOnce(ctx, "opened-ports"), "the open ports")
	var ports []Port
	for _, text := range listed {
		ports = append(ports, parsePort(text))
	}
	return ports, err
}

// SetPorts opens these ports, on all endpoints, and closes every other.
func (h *Hook) SetPorts(ctx context.Context, ports ...Port) error {
	open, err := h.Ports(ctx)
	if err != nil {
		return err
	}
	wanted := make([]Port, len(ports))
	for i, port := range ports {
		wanted[i] = parsePort(port.String())
	}
	h.ports = append([]Port{}, open...)
	for _, port := range open {
		if slices.Contains(wanted, port) {
			continue
		}
		if err := h.changePort(ctx, "close", port); err != nil {
			return err
		}
		h.ports = slices.DeleteFunc(h.ports, func(p Port) bool { return p == port })
	}
	for _, port := range wanted {
		if slices.Contains(h.ports, port) {
			continue
		}
		if err := h.changePort(ctx, "open", port); err != nil {
			return err
		}
		h.ports = append(h.ports, port)
	}
	return nil
}

func (h *Hook) changePort(ctx context.Context, verb string, port Port) error {
	_, err := h.write(ctx, verb+" port "+port.String(), Call{Tool: verb + "-port", Args: []string{"--", port.String()}})
	return err
}

// Network says how a unit is reached on one endpoint. Addresses may be host
// names.
type Network struct {
	// Interfaces holds the addresses to listen on.
	Interfaces []NetworkInterface `json:"bind-addresses"`
	// IngressAddresses are the addresses to give to others.
	IngressAddresses []string `json:"ingress-addresses"`
	// EgressSubnets are where others see this unit's traffic come from.
	EgressSubnets []string `json:"egress-subnets"`
}

// BindAddress returns the first address to listen on, or "" if there is none yet.
// On Kubernetes it is the pod's own, whereas the ingress address is that of the
// application's Service, which leads to any unit.
func (n Network) BindAddress() string {
	for _, device := range n.Interfaces {
		for _, address := range device.Addresses {
			if address.Value != "" {
				return address.Value
			}
		}
	}
	return ""
}

// NetworkInterface is one interface of a [Network].
type NetworkInterface struct {
	Name       string           `json:"interface-name"`
	MACAddress string           `json:"mac-address"`
	Addresses  []NetworkAddress `json:"addresses"`
}

// NetworkAddress is one address of a [NetworkInterface].
type NetworkAddress struct {
	Value    string `json:"value"`
	Hostname string `json:"hostname"`
	CIDR     string `json:"cidr"`
}

// Network returns the unit's addresses on an endpoint or extra binding.
func (h *Hook) Network(ctx context.Context, binding string) (Network, error) {
	h.Expect(ctx, DeclaredBinding, binding)
	return decodeNetwork(h.askOnce(ctx, "network-get", "--", binding), binding)
}

// Network returns the unit's addresses on this relation, which differ from the
// endpoint's across models.
func (r *Relation) Network(ctx context.Context) (Network, error) {
	if r == nil {
		return Network{}, noPeers()
	}
	return decodeNetwork(r.hook.askOnce(ctx, "network-get", "-r", r.String(), "--", r.Endpoint), r.String())
}

// decodeNetwork drops the empty placeholder that Juju 4.0 lists first on Kubernetes.
func decodeNetwork(a answer, of string) (Network, error) {
	network, err := decode[Network](a, "the network of "+of)
	network.Interfaces = slices.DeleteFunc(network.Interfaces, func(i NetworkInterface) bool {
		return i.Name == "" && !slices.ContainsFunc(i.Addresses, func(a NetworkAddress) bool { return a != NetworkAddress{} })
	})
	return network, err
}
