// Package config turns the charm's options into the one configuration that a
// hook works with. While the options are invalid, or the cluster refuses what
// they ask for, the configuration that was last applied stands in.
package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/charm/internal/option"
	"github.com/gateway-tls/gateway-tls/internal/duration"
	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/keystore"
	"github.com/gateway-tls/gateway-tls/lib/pki"
	"github.com/gateway-tls/gateway-tls/lib/tlscerts"
)

// Options is config.yaml, as the operator typed it.
type Options struct {
	layoutOptions
	siteOptions
	Subject          string        `json:"csr-subject"`
	KeyType          string        `json:"key-type"`
	RenewAt          float64       `json:"renew-at"`
	UserSecret       juju.SecretID `json:"tls-secret-id"`
	Timeout          string        `json:"api-timeout"`
	KeystoreFormats  string        `json:"keystore-formats"`
	KeystorePassword juju.SecretID `json:"keystore-password-secret-id"`
}

// Config is a configuration that can be acted on.
type Config struct {
	Layout Layout
	Sites  Sites
	// Request is what all certificate requests share. It has no names.
	Request tlscerts.Request
	// AsBefore is whether to keep and renew the earlier requests, and make no other.
	AsBefore   bool
	UserSecret juju.SecretID
	Timeout    time.Duration
	Keystores  Keystores
}

// Keystores says which Java keystores the Secrets hold.
type Keystores struct {
	Formats  []keystore.Format
	Password juju.SecretID
	// Invalid is whether the options above cannot be acted on.
	Invalid bool
}

// Given is the options, checked.
type Given struct {
	Config
	Problems option.Problems

	layoutValid, namesValid, routingValid bool
}

// Parse checks every option.
func (o Options) Parse() Given {
	var layout, names, routing, others, keystores option.Problems
	g := Given{Config: Config{
		Layout: o.layoutOptions.parse(&layout),
		Sites:  o.siteOptions.parse(&names, &routing),
		Request: tlscerts.Request{
			Subject: option.Parse(&others, "csr-subject", pki.ParseSubject, o.Subject),
			KeyType: option.Parse(&others, "key-type", pki.ParseKeyType, o.KeyType),
			RenewAt: option.Parse(&others, "renew-at", parseShare, o.RenewAt),
		},
		UserSecret: o.UserSecret,
		Timeout:    option.Parse(&others, "api-timeout", parseTimeout, o.Timeout),
		Keystores: Keystores{
			Formats:  option.Parse(&keystores, "keystore-formats", keystore.ParseFormats, o.KeystoreFormats),
			Password: o.KeystorePassword,
		},
	}}
	whole := g.Request
	whole.Names = g.Sites.Names
	if err := whole.Check(); err != nil {
		others = append(others, juju.InvalidOption("csr-subject", err))
	}
	if len(g.Keystores.Formats) > 0 && g.Keystores.Password == "" {
		keystores = append(keystores, juju.Blocked("keystore-formats needs a password; set keystore-password-secret-id"))
	}
	g.Problems = slices.Concat(layout, names, routing, others, keystores)
	g.layoutValid, g.namesValid, g.routingValid = len(layout) == 0, len(names) == 0, len(routing) == 0
	g.Keystores.Invalid = len(keystores) > 0
	g.AsBefore = !g.Valid()
	return g
}

// Valid reports whether every option is valid.
func (g Given) Valid() bool { return len(g.Problems) == 0 }

// Applied is what the charm's objects tell of the configuration that they were
// made from.
type Applied struct {
	// Layout is of the kind Unknown unless a Gateway records it. It then has a
	// name only if there is a Secret.
	Layout Layout
	Sites  Sites
	// Deployed is whether the charm has any object at all.
	Deployed bool
}

// Fallback returns the configuration to use if the given one is invalid or
// refused. Renewals and removals go on under it, and so does a demand for more
// security.
func (g Given) Fallback(applied Applied) Config {
	c := g.Config
	c.Layout, c.Sites, c.AsBefore = applied.Layout.tightened(g.Layout), applied.Sites, applied.Deployed || !g.Valid()
	if applied.Layout.Kind != Unknown {
		return c
	}
	// No Gateway records a configuration, so those given parts that are sound
	// are the best evidence. That lets a closed gateway open again.
	if g.layoutValid && g.routingValid && !g.Valid() && applied.Deployed {
		c.Layout = g.Layout
	}
	if g.namesValid {
		c.Sites.Names, c.Sites.Hostname = g.Sites.Names, g.Sites.Hostname
	}
	if g.routingValid {
		c.Sites.Hosts, c.Sites.Subdomains = g.Sites.Hosts, g.Sites.Subdomains && isRoutable(c.Sites.Hostname)
	}
	return c
}

func parseShare(share float64) (float64, error) {
	if !(share > 0 && share < 1) {
		return 0, fmt.Errorf("%v is not between 0 and 1; to renew after two thirds of the lifetime use 0.67", share)
	}
	return share, nil
}

// parseTimeout is [option.ParseTimeout], except that 0 and a blank stand for the
// default: a refresh must not block a deployment that has one of them.
func parseTimeout(text string) (time.Duration, error) {
	if field.Trim(text) == "" {
		return 0, nil
	}
	return duration.Parse(text)
}
