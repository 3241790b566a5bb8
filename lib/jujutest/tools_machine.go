package jujutest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
	"github.com/gateway-tls/gateway-tls/lib/jujutest/internal/toolio"
)

func (ch *Charm) hasBinding(name string) bool {
	_, extra := ch.files.Meta.ExtraBindings[name]
	return extra || slices.ContainsFunc(ch.endpoints(), func(e charmfile.Endpoint) bool { return e.Name == name })
}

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
	egress := []string{address + "/32"}
	selected := object{"bind-address": address, "primary-address": address, "ingress-address": address, "egress-subnets": egress}
	maps.DeleteFunc(selected, func(flag string, _ any) bool { return !in.On(flag) })
	switch len(selected) {
	case 0:
		device := object{"mac-address": "", "interface-name": "", "addresses": []object{{"hostname": "", "value": address, "cidr": ""}}}
		return object{"bind-addresses": []object{device}, "egress-subnets": egress, "ingress-addresses": []string{address}}, nil
	case 1:
		return selected[sortedKeys(selected)[0]], nil
	}
	return selected, nil
}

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
		if endpoint = strings.TrimSpace(endpoint); endpoint != "*" && !in.charm.hasBinding(endpoint) {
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

func storageList(in *invocation) (any, error) { return in.unit.storeIDs(in.Word(0)), nil }

func storageGet(in *invocation) (any, error) {
	id := cmp.Or(in.Flag("s"), in.op.event.Storage)
	s := in.unit.store(id)
	switch {
	case id == "":
		return nil, toolio.Usagef("no storage instance specified")
	case s == nil:
		return nil, toolio.Usagef("invalid value %q for option -s: storage not found", id)
	}
	location, err := s.location()
	if err != nil {
		return nil, err
	}
	if value := pick(object{"kind": s.kind, "location": location}, in.Word(0)); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("invalid storage attribute %q", in.Word(0))
}

func storageAdd(in *invocation) error {
	const most = 1000
	if len(in.Words) == 0 {
		return toolio.Usagef("storage add requires a storage directive")
	}
	var names []string
	for _, word := range in.Words {
		name, text, _ := strings.Cut(word, "=")
		count, err := strconv.Atoi(cmp.Or(text, "1"))
		if err != nil || count < 1 || count > most {
			return toolio.Usagef("only count can be specified for %q", name)
		}
		names = append(names, slices.Repeat([]string{name}, count)...)
	}
	in.newStorage = append(in.newStorage, names...)
	return nil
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
	case !in.c.version.atLeast(6, 10):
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
