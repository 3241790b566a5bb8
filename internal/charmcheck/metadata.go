package charmcheck

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

// NameRule says in words what [ValidName] accepts.
const NameRule = "lower-case letters, digits and single hyphens, starting with a letter, with a letter in every part"

// maxSummary is the longest summary that charmcraft accepts.
const maxSummary = 200

var (
	namePattern     = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$`)
	endpointPattern = regexp.MustCompile(`^[a-z][a-z0-9]*([_-][a-z0-9]+)*$`)
	seriesPattern   = regexp.MustCompile(`^[a-z]+[a-z0-9]*$`)
	versionPattern  = regexp.MustCompile(`^\d{1,9}\.\d{1,9}(\.|-[a-z]+)\d{1,9}(\.\d{1,9})?$`)
	payloadPattern  = regexp.MustCompile(`^[a-zA-Z]([a-zA-Z0-9-]*[a-zA-Z0-9])?$`)
	termPattern     = regexp.MustCompile(`^(([a-z](-?[a-z0-9]+)+)?:)?([a-zA-Z0-9][a-zA-Z0-9.+@-]*[a-zA-Z0-9]/)?[a-z](-?[a-z0-9]+)+(/\d+)?$`)
)

// ValidName reports whether Juju accepts name for a charm.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// checkMetadata checks metadata.yaml and returns the charm's name.
func checkMetadata(meta *node) string {
	meta.record("name", "summary", "description", "provides", "requires", "peers", "extra-bindings", "subordinate",
		"storage", "devices", "resources", "containers", "assumes", "charm-user", "series", "tags", "terms")
	name := meta.need("name").matching(namePattern, NameRule)
	if summary, _ := meta.need("summary").text(); utf8.RuneCountInString(summary) > maxSummary {
		meta.get("summary").warn("is longer than the %d characters that charmcraft allows", maxSummary)
	}
	meta.need("description").text()
	meta.get("charm-user").oneOf("root", "sudoer", "non-root")

	checkEndpoints(meta, name)
	checkStorage(meta.get("storage"))
	checkDevices(meta.get("devices"))
	checkResources(meta.get("resources"))
	checkContainers(meta)
	checkAssumes(meta.get("assumes"))
	checkOldKeys(meta)
	return name
}

// reserved reports whether name is one that Juju keeps for itself.
func reserved(charm, name string) bool {
	return !strings.HasPrefix(charm, "juju-") && (name == "juju" || strings.HasPrefix(name, "juju-"))
}

func checkEndpoints(meta *node, charm string) {
	subordinate, attached := meta.get("subordinate").boolean(), false
	declared := map[string]*node{}
	for _, role := range []string{"provides", "requires", "peers"} {
		for _, endpoint := range meta.get(role).fields() {
			iface, scope := checkEndpoint(endpoint)
			attaches := subordinate && role == "requires" && scope == "container"
			attached = attached || attaches
			if reserved(charm, endpoint.key) && !attaches {
				endpoint.fault(`has a reserved name: "juju" and "juju-*" are Juju's own`)
			}
			if reserved(charm, iface) && role != "requires" {
				endpoint.fault("has the reserved interface %q, which a charm can only require", iface)
			}
			if !endpointPattern.MatchString(endpoint.key) {
				endpoint.warn("cannot be named in juju integrate: use lower-case letters and digits, joined by - or _")
			}
			if first := declared[endpoint.key]; first != nil {
				endpoint.fault("has the same name as %s on line %d: rename one", printable(first.path), first.line)
			}
			declared[endpoint.key] = endpoint
		}
	}
	if subordinate && !attached {
		meta.get("subordinate").fault(`needs a requires endpoint with "scope: container"`)
	}

	bindings := meta.get("extra-bindings")
	for _, binding := range bindings.fields() {
		binding.given().fault("must have no value")
		if binding.key == "" {
			binding.fault("needs a name")
		}
		if endpoint := declared[binding.key]; endpoint != nil {
			binding.fault("has the same name as %s on line %d: remove it, an endpoint is a binding already", printable(endpoint.path), endpoint.line)
		}
	}
	if bindings.is(mapping) && bindings.length() == 0 {
		bindings.fault("cannot be empty: remove it")
	}
}

func checkEndpoint(endpoint *node) (iface, scope string) {
	if endpoint.kind != mapping {
		iface, _ = endpoint.text()
		return iface, "global"
	}
	endpoint.record("interface", "limit", "optional", "scope")
	iface, _ = endpoint.need("interface").text()
	endpoint.get("limit").given().integer()
	endpoint.get("optional").boolean()
	return iface, endpoint.get("scope").oneOf("global", "container")
}

func checkAssumes(assumes *node) {
	for _, item := range assumes.items() {
		text, isText := item.value.(string)
		switch {
		case isText:
			if _, err := charmfile.ParseFeature(text); err != nil {
				item.fault("is malformed: %v", err)
			}
		case item.length() == 1 && (item.get("any-of") != nil || item.get("all-of") != nil):
			checkAssumes(item.children[0])
		default:
			item.fault(`must be a feature such as "juju >= 3.4", or a mapping with the one key any-of or all-of`)
		}
	}
}

// checkOldKeys covers what only charms of format 1, or none today, still use.
func checkOldKeys(meta *node) {
	meta.get("revision").integer()
	meta.get("format").integer()
	meta.get("min-juju-version").matching(versionPattern, `a full version such as "2.9.0"`)
	for _, key := range []string{"tags", "categories"} {
		for _, item := range meta.get(key).items() {
			item.text()
		}
	}
	for _, term := range meta.get("terms").items() {
		term.matching(termPattern, "a term such as owner/name/1")
	}
	for _, payload := range meta.get("payloads").fields() {
		payload.record("type")
		if kind, ok := payload.need("type").text(); ok && kind == "" || !payloadPattern.MatchString(payload.key) {
			payload.fault("needs a type, and a name of letters, digits and hyphens")
		}
	}
	series := meta.get("series").items()
	for _, item := range series {
		item.matching(seriesPattern, "a series such as jammy")
	}
	deployment := meta.get("deployment")
	deployment.record("type", "mode", "service", "min-version")
	deployment.get("type").oneOf("stateless", "stateful", "daemon")
	deployment.get("mode").oneOf("operator", "workload")
	deployment.get("service").oneOf("cluster", "loadbalancer", "external", "omit")
	deployment.get("min-version").text()
	if len(series) == 0 || series[0].source != "kubernetes" {
		deployment.fault(`needs "series: [kubernetes]"`)
	}
}

// checkFormat keeps the keys of metadata formats 1 and 2 apart. A charm is of
// format 2 when it has bases and no series.
func checkFormat(meta *node, hasBases bool) {
	var modern *node
	for _, key := range []string{"charm-user", "containers", "assumes"} {
		if meta.get(key) != nil {
			modern = meta.get(key)
		}
	}
	mixed := false
	for _, key := range []string{"series", "deployment", "min-juju-version"} {
		if old := meta.get(key); old != nil && modern != nil {
			old.fault("belongs to the old metadata format and cannot be mixed with %s on line %d: remove it", modern.key, modern.line)
			mixed = true
		}
	}
	switch {
	case mixed:
	case hasBases && meta.get("series").length() == 0:
		meta.get("min-juju-version").fault(`belongs to the old metadata format: write "assumes: [juju >= VERSION]"`)
	default:
		const remedy = "needs a manifest.yaml with bases: pack the charm with charmpack pack"
		meta.get("assumes").fault(remedy)
		if containers := meta.get("containers"); containers.length() > 0 {
			containers.fault(remedy)
		}
	}
}
