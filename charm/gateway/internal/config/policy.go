package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/internal/field"
)

// policyOptions are the options that say how clients are treated.
type policyOptions struct {
	HSTSMaxAge        int    `json:"hsts-max-age"`
	MinTLS            string `json:"min-tls-version"`
	RequireClientCert bool   `json:"require-client-cert"`
	Annotations       string `json:"gateway-annotations"`
}

// Policy is the checked form of the options that say how clients are treated.
// It is part of the [Layout].
type Policy struct {
	// HSTSMaxAge is in seconds. With 0 the header is not sent.
	HSTSMaxAge        int        `json:"hstsMaxAge,omitempty"`
	MinTLS            TLSVersion `json:"minTLS,omitempty"`
	RequireClientCert bool       `json:"requireClientCert,omitempty"`
	// Annotations are for the Service that a Gateway API controller makes.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// TLSVersion is a version of TLS, or empty for none. A later one compares greater.
type TLSVersion string

// The versions. An operator can ask only for the last two.
const (
	TLS10 TLSVersion = "1.0"
	TLS12 TLSVersion = "1.2"
	TLS13 TLSVersion = "1.3"
)

// The Gateway API's limits on annotations.
const maxAnnotations, maxAnnotationLength = 16, 4096

func (o policyOptions) parse(problems *option.Problems) Policy {
	return Policy{
		HSTSMaxAge:        option.Parse(problems, "hsts-max-age", parseMaxAge, o.HSTSMaxAge),
		MinTLS:            option.Parse(problems, "min-tls-version", parseTLSVersion, o.MinTLS),
		RequireClientCert: o.RequireClientCert,
		Annotations:       option.Parse(problems, "gateway-annotations", parseAnnotations, o.Annotations),
	}
}

func parseMaxAge(seconds int) (int, error) {
	if seconds < 0 {
		return 0, fmt.Errorf("%d is negative; use seconds, such as 31536000 for a year, or 0 for no header", seconds)
	}
	return seconds, nil
}

// parseTLSVersion also reads the spellings of OpenSSL, Istio and Traefik:
// TLSv1.3, TLSV1_3 and VersionTLS13.
func parseTLSVersion(text string) (TLSVersion, error) {
	text = field.Trim(text)
	switch strings.NewReplacer("version", "", "tls", "", "v", "", ".", "", ",", "", "_", "", "-", "", " ", "", "\u00a0", "").Replace(strings.ToLower(text)) {
	case "12":
		return TLS12, nil
	case "13":
		return TLS13, nil
	}
	if text == "" {
		return "", nil
	}
	return "", fmt.Errorf("%q is not 1.2 or 1.3; use one of them, or leave it empty for the gateway's default", text)
}

// pairStart matches the key with which a "key=value" or "key: value" starts.
var pairStart = regexp.MustCompile(`^[\s\p{Z}\p{Cf}"'“”‘’]*([^\s\p{Z}=:"'“”‘’]+)["'“”‘’\s\p{Z}]*(?:=|:[\s\p{Z}])`)

// parseAnnotations reads key=value pairs, on lines of their own or separated by
// commas, and the YAML or JSON that a load balancer's manual shows.
func parseAnnotations(text string) (map[string]string, error) {
	pairs, err := splitAnnotations(text)
	if err != nil || len(pairs) == 0 {
		return nil, err
	}
	annotations := map[string]string{}
	for _, pair := range pairs {
		earlier, repeated := annotations[pair.key]
		switch {
		case len(validation.IsQualifiedName(pair.key)) > 0:
			return nil, fmt.Errorf("%s is not an annotation's name; write key=value pairs separated by commas", field.Quote(pair.key))
		case repeated && earlier != pair.value:
			return nil, fmt.Errorf("%q has two values; keep one", pair.key)
		case len(pair.value) > maxAnnotationLength:
			return nil, fmt.Errorf("the value of %q is over the Gateway API's limit of %d characters; shorten it", pair.key, maxAnnotationLength)
		}
		annotations[pair.key] = pair.value
	}
	if len(annotations) > maxAnnotations {
		return nil, fmt.Errorf("%d are over the Gateway API's limit of %d; remove some", len(annotations), maxAnnotations)
	}
	return annotations, nil
}

type annotation struct{ key, value string }

func splitAnnotations(text string) (pairs []annotation, err error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if pairs, ok := yamlAnnotations(text); ok {
		return pairs, nil
	}
	for line := range strings.Lines(text) {
		if field.Trim(line) == "" || strings.HasPrefix(field.Trim(line), "#") {
			continue
		}
		for i, piece := range strings.Split(line, ",") {
			start := pairStart.FindStringSubmatch(piece)
			switch {
			case i > 0 && (start == nil || continues(pairs[len(pairs)-1].value, start[1])):
				pairs[len(pairs)-1].value += "," + piece
			case start == nil:
				return nil, errors.New(field.Quote(field.Trim(piece)) + " has no value; write key=value pairs separated by commas")
			default:
				pairs = append(pairs, annotation{start[1], piece[len(start[0]):]})
			}
		}
	}
	for i := range pairs {
		pairs[i].value = field.Trim(pairs[i].value)
	}
	return pairs, nil
}

// continues reports whether a key after a comma belongs to the value before it:
// one inside quotes or braces, or a list of pairs such as AWS's tags, env=prod,team=web.
func continues(value, key string) bool {
	open := strings.Count(value, `"`)%2 == 1 || strings.Count(value, "{") > strings.Count(value, "}")
	return open || strings.Contains(value, "=") && !strings.Contains(key, "/")
}

// yamlAnnotations reads a mapping, with or without the line "annotations:" above it.
func yamlAnnotations(text string) (pairs []annotation, ok bool) {
	var nested map[string]map[string]string
	var mapping map[string]string
	if yaml.Unmarshal([]byte(text), &nested) == nil && len(nested) == 1 && nested["annotations"] != nil {
		mapping = nested["annotations"]
	} else if yaml.Unmarshal([]byte(text), &mapping) != nil {
		return nil, false
	}
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		if strings.Contains(key, "=") {
			return nil, false
		}
		pairs = append(pairs, annotation{key, mapping[key]})
	}
	return pairs, true
}
