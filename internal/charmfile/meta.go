package charmfile

import (
	"fmt"
	"maps"
	"slices"
)

// Meta is the content of metadata.yaml.
type Meta struct {
	Name        string `yaml:"name"`
	Summary     string `yaml:"summary"`
	Description string `yaml:"description"`
	Subordinate Flag   `yaml:"subordinate"`
	// CharmUser is "root", "sudoer", "non-root" or empty.
	CharmUser string `yaml:"charm-user"`

	Provides      map[string]Endpoint `yaml:"provides"`
	Requires      map[string]Endpoint `yaml:"requires"`
	Peers         map[string]Endpoint `yaml:"peers"`
	ExtraBindings map[string]struct{} `yaml:"extra-bindings"`

	Containers map[string]Container `yaml:"containers"`
	Storage    map[string]Storage   `yaml:"storage"`
	Resources  map[string]Resource  `yaml:"resources"`
	Assumes    Assumes              `yaml:"assumes"`
}

// Role is the side of a relation that an endpoint takes, in Juju's words.
type Role string

// The three roles.
const (
	Provider Role = "provider"
	Requirer Role = "requirer"
	Peer     Role = "peer"
)

// Endpoint is one entry of provides, requires or peers.
type Endpoint struct {
	Name      string
	Role      Role
	Interface string
	// Limit is the most relations allowed at once; 0 means any number.
	Limit    int
	Optional Flag
	// Scope is "global" or "container".
	Scope string
}

// UnmarshalYAML also accepts the short form, a bare interface name.
func (e *Endpoint) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&e.Interface) == nil {
		return nil
	}
	var long struct {
		Interface, Scope string
		Limit            number
		Optional         Flag
	}
	err := unmarshal(&long)
	*e = Endpoint{Interface: long.Interface, Scope: long.Scope, Limit: int(long.Limit), Optional: long.Optional}
	return err
}

// Container is a workload container that runs beside the charm.
type Container struct {
	Resource string
	Mounts   []Mount
	UID, GID int
}

// UnmarshalYAML also accepts quoted ids.
func (c *Container) UnmarshalYAML(unmarshal func(any) error) error {
	var spec struct {
		Resource string
		Mounts   []Mount
		UID, GID number
	}
	err := unmarshal(&spec)
	*c = Container{Resource: spec.Resource, Mounts: spec.Mounts, UID: int(spec.UID), GID: int(spec.GID)}
	return err
}

// Mount places declared storage in a container.
type Mount struct {
	Storage  string `yaml:"storage"`
	Location string `yaml:"location"`
}

// Storage is a declared store.
type Storage struct {
	// Type is "filesystem" or "block".
	Type        string `yaml:"type"`
	Description string `yaml:"description"`
	Location    string `yaml:"location"`
	ReadOnly    Flag   `yaml:"read-only"`
	MinimumSize string `yaml:"minimum-size"`
	Multiple    struct {
		// Range is "m", "m-n" or "m+" instances; empty means one.
		Range string `yaml:"range"`
	} `yaml:"multiple"`
}

// Resource is a declared file or image.
type Resource struct {
	// Type is "file" or "oci-image".
	Type        string `yaml:"type"`
	Description string `yaml:"description"`
	Filename    string `yaml:"filename"`
}

// Endpoints returns the declared endpoints: provides, requires, then peers,
// each in order of name. The implicit juju-info is not among them.
func (m Meta) Endpoints() []Endpoint {
	var all []Endpoint
	for _, group := range []map[string]Endpoint{m.Provides, m.Requires, m.Peers} {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			all = append(all, group[name])
		}
	}
	return all
}

// Endpoint returns the declared endpoint of that name, whatever its role.
func (m Meta) Endpoint(name string) (Endpoint, bool) {
	for _, group := range []map[string]Endpoint{m.Provides, m.Requires, m.Peers} {
		if endpoint, ok := group[name]; ok {
			return endpoint, true
		}
	}
	return Endpoint{}, false
}

// complete fills in names, roles and Juju's defaults.
func (m *Meta) complete() error {
	for role, group := range map[Role]map[string]Endpoint{Provider: m.Provides, Requirer: m.Requires, Peer: m.Peers} {
		for name, endpoint := range group {
			endpoint.Name, endpoint.Role = name, role
			if endpoint.Scope == "" {
				endpoint.Scope = "global"
			}
			group[name] = endpoint
		}
	}
	seen := map[string]bool{}
	for _, endpoint := range m.Endpoints() {
		if endpoint.Interface == "" {
			return fmt.Errorf("endpoint %q names no interface", endpoint.Name)
		}
		if seen[endpoint.Name] {
			return fmt.Errorf("endpoint %q is declared twice", endpoint.Name)
		}
		seen[endpoint.Name] = true
	}
	for name, resource := range m.Resources {
		if resource.Type == "" {
			resource.Type = "file"
			m.Resources[name] = resource
		}
	}
	return nil
}
