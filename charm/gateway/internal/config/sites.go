package config

import (
	"encoding/json"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// siteOptions are the options that say which names the gateway serves.
type siteOptions struct {
	Names string `json:"csr-domain-name"`
}

// Sites is the checked form of the options that say which names the gateway
// serves. Its JSON is a stored format.
type Sites struct {
	// Names are those of the default certificate. Without any it is for the
	// gateway's address.
	Names pki.Names `json:"names"`
}

func (o siteOptions) parse(problems *option.Problems) Sites {
	return Sites{Names: option.Parse(problems, "csr-domain-name", parseNames, o.Names)}
}

// SitesOf returns the sites that a default certificate alone implies.
func SitesOf(chain pki.Chain) Sites {
	if len(chain) == 0 {
		return Sites{}
	}
	return Sites{Names: pki.CertificateNames(chain.Leaf())}
}

// String returns the stored form.
func (s Sites) String() string {
	encoded, _ := json.Marshal(s) // cannot fail
	return string(encoded)
}

func parseNames(text string) (pki.Names, error) { return pki.ParseNames(text) }
