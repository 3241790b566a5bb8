package jujutest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

// opening is a port, as "80/tcp", that is open for an endpoint or for "*".
type opening struct{ port, endpoint string }

type ports map[opening]bool

// list returns the ports by protocol and number.
func (p ports) list() []string {
	list := []string{}
	for o := range p {
		list = append(list, o.port)
	}
	slices.SortFunc(list, func(a, b string) int {
		x, xProtocol, _ := strings.Cut(a, "/")
		y, yProtocol, _ := strings.Cut(b, "/")
		return cmp.Or(cmp.Compare(xProtocol, yProtocol), cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
	return slices.Compact(list)
}

func parsePort(text string) (string, error) {
	numbers, protocol, _ := strings.Cut(strings.ToLower(text), "/")
	protocol = cmp.Or(protocol, "tcp")
	first, last, _ := strings.Cut(numbers, "-")
	from, fromErr := strconv.Atoi(first)
	to, toErr := strconv.Atoi(cmp.Or(last, first))
	switch {
	case text == "":
		return "", toolio.Usagef("no port or range specified")
	case strings.EqualFold(text, "icmp"):
		return "icmp", nil
	case fromErr != nil || toErr != nil:
		return "", toolio.Usagef("invalid port %q", numbers)
	case protocol != "tcp" && protocol != "udp":
		return "", toolio.Usagef(`invalid protocol %q, expected "tcp", "udp", or "icmp"`, protocol)
	case from < 1 || to > 65535 || from > to:
		return "", toolio.Usagef("port range bounds must be between 1 and 65535, got %d-%d", from, to)
	case from != to:
		return "", errors.New("port ranges are not supported for k8s applications, please specify a single port")
	}
	return strconv.Itoa(from) + "/" + protocol, nil
}

// openings reads the command line of open-port or close-port, and makes the
// hook's ports ready to edit.
func (in *invocation) openings() ([]opening, error) {
	port, err := parsePort(in.Word(0))
	if err != nil {
		return nil, err
	}
	if in.ports == nil {
		in.ports = copyOf(in.unit.ports)
	}
	var openings []opening
	for endpoint := range strings.SplitSeq(cmp.Or(in.Flag("endpoints"), "*"), ",") {
		endpoint = strings.TrimSpace(endpoint)
		if endpoint != "*" && !in.charm.hasBinding(endpoint) {
			return nil, errors.NotFoundf("endpoint %q", endpoint)
		}
		openings = append(openings, opening{port, endpoint})
	}
	return openings, nil
}

func openPort(in *invocation) error {
	openings, err := in.openings()
	for _, o := range openings {
		in.ports[o] = true
	}
	return err
}

func closePort(in *invocation) error {
	openings, err := in.openings()
	for _, closing := range openings {
		if all := (opening{closing.port, "*"}); in.ports[all] { // stays open for the others
			delete(in.ports, all)
			for _, e := range in.charm.endpoints() {
				in.ports[opening{closing.port, e.Name}] = true
			}
		}
		maps.DeleteFunc(in.ports, func(o opening, _ bool) bool {
			return o == closing || o.port == closing.port && closing.endpoint == "*"
		})
	}
	return err
}

func openedPorts(in *invocation) (any, error) {
	open := in.unit.ports
	if in.ports != nil {
		open = in.ports
	}
	list := open.list()
	if !in.On("endpoints") {
		return list, nil
	}
	for i, port := range list {
		var endpoints []string
		for o := range open {
			if o.port == port && (o.endpoint == "*" || !open[opening{port, "*"}]) {
				endpoints = append(endpoints, o.endpoint)
			}
		}
		slices.Sort(endpoints)
		list[i] += " (" + strings.Join(endpoints, ", ") + ")"
	}
	return list, nil
}
