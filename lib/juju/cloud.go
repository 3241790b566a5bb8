package juju

import "context"

// Cloud describes the cloud that the model runs on.
type Cloud struct {
	Type              string          `json:"type"`
	Name              string          `json:"name"`
	Region            string          `json:"region"`
	Endpoint          string          `json:"endpoint"`
	IdentityEndpoint  string          `json:"identity-endpoint"`
	StorageEndpoint   string          `json:"storage-endpoint"`
	Credential        CloudCredential `json:"credential"`
	CACertificates    []string        `json:"cacertificates"`
	SkipTLSVerify     bool            `json:"skip-tls-verify"`
	IsControllerCloud bool            `json:"is-controller-cloud"`
}

// CloudCredential is the model's credential for its [Cloud].
type CloudCredential struct {
	AuthType   string        `json:"auth-type"`
	Attributes SecretContent `json:"attrs"`
	// Redacted names the attributes that Juju withheld.
	Redacted []string `json:"redacted"`
}

// Cloud returns the model's cloud and credential. Without juju trust the error
// matches Forbidden. On Kubernetes it needs Juju 3.6.10 or later.
func (h *Hook) Cloud(ctx context.Context) (Cloud, error) {
	return decode[Cloud](h.askOnce(ctx, "credential-get"), "the cloud credential")
}
