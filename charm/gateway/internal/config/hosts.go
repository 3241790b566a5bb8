package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const (
	// MaxHosts is the most hosts that may have a certificate of their own. Each
	// takes one of a Gateway API Gateway's 64 listeners.
	MaxHosts = 60
	// maxHostsSize bounds the option's text, in bytes.
	maxHostsSize = 64 << 10
)

// Host is a name at which one application is served, from "/".
type Host struct {
	// Name is a DNS name or a wildcard.
	Name        string `json:"name"`
	Application string `json:"application"`
	// Provider is the one related application that may certify the host, and
	// Secret holds the operator's own certificate. At most one is set.
	Provider string        `json:"provider,omitempty"`
	Secret   juju.SecretID `json:"secret,omitempty"`
}

// NamesSource reports whether the operator has said where the certificate comes from.
func (h Host) NamesSource() bool { return h.Provider != "" || h.Secret != "" }

// HostID stands for a host in the names of objects and certificate requests. It
// is a DNS label of at most 32 characters, and part of the stored format.
func HostID(host string) string {
	label := strings.ReplaceAll(strings.ReplaceAll(host, "*", "any"), ".", "-")
	sum := sha256.Sum256([]byte(host))
	return fmt.Sprintf("%s-%x", strings.TrimRight(label[:min(len(label), 23)], "-"), sum[:4])
}

// ParseHosts reads the option hosts: a YAML mapping from each host to its
// application, or to a mapping with application, provider and secret.
func ParseHosts(text string) ([]Host, error) {
	if len(text) > maxHostsSize {
		return nil, fmt.Errorf("it is %d bytes long; the limit is %d", len(text), maxHostsSize)
	}
	entries, err := hostEntries(text)
	if err != nil {
		if line, cause := field.YAMLSlip(text); line > 0 {
			return nil, fmt.Errorf("line %d %s", line, cause)
		}
		return nil, err
	}
	var hosts []Host
	for entry := range slices.Chunk(entries, 2) {
		host, err := parseHost(entry[0], entry[1])
		if err == nil && slices.ContainsFunc(hosts, func(other Host) bool { return other.Name == host.Name }) {
			err = fmt.Errorf("%s is listed twice; keep one", host.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", entry[0].Line, err)
		}
		hosts = append(hosts, host)
	}
	if len(hosts) > MaxHosts {
		return nil, fmt.Errorf("%d hosts are more than the limit of %d; use a wildcard", len(hosts), MaxHosts)
	}
	return hosts, nil
}

// bareWildcard finds a key such as *.example.com, which YAML would take for an alias.
var bareWildcard = regexp.MustCompile(`(?m)((?:^[ -]*|[{,] *))(\*\.[^\s:"']+)( *:)`)

// yamlFileName matches what hosts=@FILE gives when its @ is forgotten.
var yamlFileName = regexp.MustCompile(`^[^\s:]+\.ya?ml$`)

const hostsExample = `write one host on each line, as in "shop.example: shop"`

// hostEntries returns the keys and the values in turn. A list of mappings, and
// several documents, count as one mapping.
func hostEntries(text string) (entries []*yaml.Node, err error) {
	if field.Trim(text) == "" {
		return nil, nil
	}
	if yamlFileName.MatchString(field.Trim(text)) {
		return nil, errors.New("it is a file's name; to give the file's content, put @ before the name, as in hosts=@hosts.yaml")
	}
	decoder := yaml.NewDecoder(strings.NewReader(bareWildcard.ReplaceAllString(strings.TrimPrefix(text, "\ufeff"), `$1"$2"$3`)))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s; %s", strings.TrimPrefix(err.Error(), "yaml: "), hostsExample)
		}
		mappings := document.Content
		if len(mappings) == 1 && mappings[0].Kind == yaml.SequenceNode {
			mappings = mappings[0].Content
		}
		for _, mapping := range mappings {
			if mapping.Kind != yaml.MappingNode && mapping.Tag != "!!null" {
				return nil, fmt.Errorf("line %d has no colon and space after a host; %s", mapping.Line, hostsExample)
			}
			entries = append(entries, mapping.Content...)
		}
	}
}

// hostKeys are the settings that a host may have.
var hostKeys = []string{"application", "provider", "secret"}

func parseHost(key, value *yaml.Node) (Host, error) {
	name, err := ParseName(key.Value)
	switch {
	case err != nil:
		return Host{}, err
	case name == "hosts" && value.Kind != yaml.ScalarNode:
		return Host{}, errors.New(`remove the line "hosts:", and give only what is under it`)
	case slices.Contains(hostKeys, name):
		return Host{}, fmt.Errorf("%s belongs to a host; indent it under one, beside application", name)
	case !isRoutable(name):
		return Host{}, fmt.Errorf("%s is not a DNS name of letters, digits and hyphens; a gateway routes by no other", field.Quote(key.Value))
	}
	settings, err := hostSettings(value)
	if err != nil {
		return Host{}, fmt.Errorf("%s: %w", name, err)
	}
	h := Host{Name: name, Application: strings.ToLower(settings["application"]), Provider: strings.ToLower(settings["provider"]), Secret: juju.SecretID(settings["secret"])}
	_, hasProvider := settings["provider"]
	_, hasSecret := settings["secret"]
	err = field.Label("application", h.Application)
	switch {
	case err != nil:
	case hasProvider && hasSecret:
		err = errors.New("it has both a provider and a secret; keep one")
	case hasProvider:
		err = field.Label("provider", h.Provider)
	case hasSecret && !strings.HasPrefix(string(h.Secret), "secret:"):
		// The value is not quoted: it may be a key, pasted in the wrong place.
		err = errors.New(`secret must be the URI that juju add-secret printed, starting with "secret:"`)
	}
	if err == nil && !strings.Contains(name, ".") {
		err = errors.New("it has no dot, and Istio cannot route such a name; give the host's full name")
	}
	if err != nil {
		return Host{}, fmt.Errorf("%s: %w", name, err)
	}
	return h, nil
}

// hostSettings reads what follows a host, by key.
func hostSettings(value *yaml.Node) (map[string]string, error) {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	var typed map[string]string
	switch {
	case value.Tag == "!!null":
	case value.Kind == yaml.ScalarNode:
		typed = map[string]string{"application": value.Value}
	case value.Decode(&typed) != nil:
		return nil, errors.New("give one application, or a mapping with application, provider and secret, each once")
	}
	settings := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		known := strings.ToLower(field.Trim(key))
		if _, repeated := settings[known]; repeated || !slices.Contains(hostKeys, known) {
			return nil, fmt.Errorf("%s is unknown or repeated; the keys are application, provider and secret, each followed by a colon and a space", field.Quote(key))
		}
		settings[known] = field.Trim(typed[key])
	}
	return settings, nil
}
