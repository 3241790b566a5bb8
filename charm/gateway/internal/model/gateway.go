// Package model describes the gateway as it should be, in no vendor's words.
// [Plan] derives it from the facts and does nothing else; a renderer then turns
// it into objects.
package model

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/charm/gateway/internal/config"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Gateway is the gateway as it should be.
type Gateway struct {
	App      string
	Layout   config.Layout
	Sites    config.Sites
	Platform Platform

	// Default is how the gateway answers any host.
	Default Site
	// Certificates holds those that have a pair, and so a Secret.
	Certificates Certificates
	Routes       []Route
	// Auth is nil unless requests are checked.
	Auth *Auth
	// Closed is whether no request may reach a route.
	Closed bool

	Conditions []Condition
}

// Site is how the gateway answers a host on its two ports.
type Site struct {
	HTTP HTTPMode
	// Secret names the certificate's Secret. It is empty without HTTPS.
	Secret string
	// Source is where the certificate comes from, if HTTPS is or should be on.
	Source Origin
}

// HTTPMode says what a site does with plain HTTP.
type HTTPMode string

// The modes.
const (
	HTTPOff      HTTPMode = ""
	HTTPRoutes   HTTPMode = "routes"
	HTTPRedirect HTTPMode = "redirect"
)

// HTTPS reports whether the site has routes on HTTPS.
func (s Site) HTTPS() bool { return s.Secret != "" }

// Routed reports whether the site has routes on either port.
func (s Site) Routed() bool { return s.HTTPS() || s.HTTP == HTTPRoutes }

// Open reports whether a request can reach an application.
func (g Gateway) Open() bool { return !g.Closed && g.Default.Routed() }

// ConditionsOf returns the plan's conditions that have a reason.
func (g Gateway) ConditionsOf(reason Reason) []Condition {
	return slices.DeleteFunc(slices.Clone(g.Conditions), func(c Condition) bool { return c.Reason != reason })
}

// URL returns the gateway's base URL, or "" while it has no name or address.
// Over TLS the host is one that the certificate is good for, if there is any.
func (g Gateway) URL() string {
	scheme, port, usual := "http", g.Platform.HTTP.Public, 80
	hosts := append(g.Sites.Names.Strings(), g.Platform.Addresses.Strings()...)
	if g.Default.HTTPS() {
		scheme, port, usual = "https", g.Platform.HTTPS.Public, 443
		leaf := g.Certificates.Of("").Chain.Leaf()
		covered := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return leaf.VerifyHostname(host) != nil })
		hosts = slices.Concat(covered, pki.CertificateNames(leaf).Strings(), hosts)
	}
	for _, host := range hosts {
		// A certificate's own names have not been checked.
		if _, err := pki.ParseNames(host); err == nil && !strings.ContainsAny(host, "*/ ") {
			authority := net.JoinHostPort(host, strconv.Itoa(int(port)))
			return scheme + "://" + strings.TrimSuffix(authority, fmt.Sprintf(":%d", usual))
		}
	}
	return ""
}
