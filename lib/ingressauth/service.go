package ingressauth

import (
	"cmp"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/internal/header"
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
)

func versions() sdi.Versions { return sdi.Versions{1} }

func (s Service) validate() error {
	return cmp.Or(
		field.Label("service", s.Name),
		field.Port(s.Port),
		header.Check(requestHeadersKey, s.RequestHeaders),
		header.Check(responseHeadersKey, s.ResponseHeaders),
	)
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
	s := Service{Name: name, Port: port, RequestHeaders: header.Tidy(request), ResponseHeaders: header.Tidy(response)}
	if err := cmp.Or(nameErr, portErr, requestErr, responseErr, s.validate()); err != nil {
		return Service{}, err
	}
	return s, nil
}

// encode writes both lists even when they are empty: the schema calls them
// optional, but istio-pilot fails without them.
func encode(s Service) (string, error) {
	s.RequestHeaders, s.ResponseHeaders = header.Tidy(s.RequestHeaders), header.Tidy(s.ResponseHeaders)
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
