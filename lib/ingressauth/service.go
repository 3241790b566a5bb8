package ingressauth

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/sdi"
)

// Service is an HTTP service that decides which requests may pass.
type Service struct {
	// Name and Port are those of a Kubernetes Service. The interface has no
	// room for a namespace: it is the provider's model.
	Name string
	Port int
	// RequestHeaders are copied from the client's request to the service.
	// Names keep the requirer's spelling, so match them ignoring case.
	RequestHeaders []string
	// ResponseHeaders are copied from the service's consent to the request
	// that the backend receives.
	ResponseHeaders []string
}

const (
	requestHeadersKey  = "allowed-request-headers"
	responseHeadersKey = "allowed-response-headers"

	maxHeaders    = 100
	maxHeaderName = 256
)

// headerName is a token of RFC 9110.
var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

func versions() sdi.Versions { return sdi.Versions{1} }

func (s Service) validate() error {
	return cmp.Or(
		field.Label("service", s.Name),
		field.Port(s.Port),
		checkHeaders(requestHeadersKey, s.RequestHeaders),
		checkHeaders(responseHeadersKey, s.ResponseHeaders),
	)
}

func checkHeaders(key string, names []string) error {
	if len(names) > maxHeaders {
		return field.Invalid("%s has %d names; the limit is %d", key, len(names), maxHeaders)
	}
	for _, name := range names {
		if len(name) > maxHeaderName || !headerName.MatchString(name) {
			return field.Invalid("%s has %s, which is not an HTTP header name", key, field.Quote(name))
		}
	}
	return nil
}

// tidyHeaders drops stray spaces, and names that differ only in case.
func tidyHeaders(names []string) []string {
	var tidy []string
	for _, name := range names {
		name = strings.TrimSpace(name)
		if !slices.ContainsFunc(tidy, func(seen string) bool { return strings.EqualFold(seen, name) }) {
			tidy = append(tidy, name)
		}
	}
	return tidy
}

// decode returns a Service with no name until the requirer has sent its data.
func decode(theirs map[string]string) (Service, error) {
	_, data, err := versions().Read(theirs)
	if len(data) == 0 {
		return Service{}, err
	}
	name, nameErr := data.Text("service")
	port, portErr := data.Port()
	request, requestErr := data.List(requestHeadersKey)
	response, responseErr := data.List(responseHeadersKey)
	s := Service{Name: name, Port: port, RequestHeaders: tidyHeaders(request), ResponseHeaders: tidyHeaders(response)}
	if err := cmp.Or(nameErr, portErr, requestErr, responseErr, s.validate()); err != nil {
		return Service{}, err
	}
	return s, nil
}

// encode writes both lists even when they are empty: the schema calls them
// optional, but istio-pilot fails without them.
func encode(s Service) (string, error) {
	s.RequestHeaders, s.ResponseHeaders = tidyHeaders(s.RequestHeaders), tidyHeaders(s.ResponseHeaders)
	if err := s.validate(); err != nil {
		return "", err
	}
	return sdi.Encode(struct {
		RequestHeaders  []string `yaml:"allowed-request-headers"`
		ResponseHeaders []string `yaml:"allowed-response-headers"`
		Port            int      `yaml:"port"`
		Service         string   `yaml:"service"`
	}{s.RequestHeaders, s.ResponseHeaders, s.Port, s.Name})
}
