package cli

import (
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

type consumedStatus struct {
	URL       string                     `json:"url" yaml:"url"`
	Endpoints map[string]offeredEndpoint `json:"endpoints,omitempty" yaml:"endpoints,omitempty"`
	Status    state                      `json:"application-status" yaml:"application-status"`
	// Relations names the related applications of this model, by the offer's endpoint.
	Relations map[string][]string `json:"relations,omitempty" yaml:"relations,omitempty"`
}

type offerStatus struct {
	Application string                     `json:"application" yaml:"application"`
	Charm       string                     `json:"charm" yaml:"charm"`
	Connected   int                        `json:"total-connected-count,omitempty" yaml:"total-connected-count,omitempty"`
	Active      int                        `json:"active-connected-count,omitempty" yaml:"active-connected-count,omitempty"`
	Endpoints   map[string]offeredEndpoint `json:"endpoints" yaml:"endpoints"`
}

type offeredEndpoint struct {
	Interface string `json:"interface" yaml:"interface"`
	Role      string `json:"role" yaml:"role"`
}

func (m *model) describeOffer(offer jujutest.OfferInfo, relations []jujutest.RelationInfo) offerStatus {
	shown := offerStatus{Application: offer.Application, Charm: m.deployment(offer.Application).url(), Endpoints: m.offeredEndpoints(offer)}
	for _, relation := range relations {
		if own, _, ok := m.sidesOf(relation, offer.Application); ok && own.Offer == offer.URL {
			shown.Connected++
			if relation.Status == "joined" {
				shown.Active++
			}
		}
	}
	return shown
}

func (m *model) offeredEndpoints(offer jujutest.OfferInfo) map[string]offeredEndpoint {
	endpoints := map[string]offeredEndpoint{}
	for _, name := range offer.Endpoints {
		endpoint, _ := m.deployment(offer.Application).meta.Endpoint(name)
		endpoints[name] = offeredEndpoint{endpoint.Interface, string(endpoint.Role)}
	}
	return endpoints
}

func (c *controller) describeConsumed(m *model, offer jujutest.OfferInfo, relations []jujutest.RelationInfo) consumedStatus {
	shown := consumedStatus{URL: offer.URL, Status: newState(jujutest.Status{Name: "unknown"}, m.created), Relations: map[string][]string{}}
	for _, relation := range relations {
		if remote, local, ok := m.sidesOf(relation, offer.Name); ok {
			shown.Relations[remote.Endpoint] = append(shown.Relations[remote.Endpoint], local.Application)
		}
	}
	modelName, _ := splitOfferURL(offer.URL)
	source, err := c.lookUp(modelName)
	if err != nil {
		return shown // Its model is being destroyed.
	}
	shown.Endpoints = source.offeredEndpoints(offer)
	if app, err := source.Application(offer.Application); err == nil {
		shown.Status = applicationState(app.Info())
	}
	return shown
}

// splitOfferURL takes [CONTROLLER:][USER/]MODEL.NAME, or the name alone.
func splitOfferURL(url string) (model, offer string) {
	model, offer, ok := strings.Cut(url, ".")
	if !ok {
		return "", url
	}
	return unqualified(model), offer
}
