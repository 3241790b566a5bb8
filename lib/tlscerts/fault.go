package tlscerts

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/validity"
	"github.com/gateway-tls/gateway-tls/internal/words"
)

// fault is why a request has no good answer.
type fault struct {
	reason Reason
	// what follows the provider's name in a sentence.
	what string
	// remedy is the operator's next step.
	remedy string
	// final is whether the provider is done with the request, so that only a
	// new one can help.
	final bool
	// clears is when the same answer will become good, if it will.
	clears time.Time
}

func unusableFault(format string, args ...any) *fault {
	return &fault{reason: Unusable, what: "gave an unusable answer: " + fmt.Sprintf(format, args...), remedy: "correct it at the provider"}
}

func deniedFault(denial Denial) *fault {
	const maxQuoted = 300
	return &fault{
		reason: Denied,
		what:   fmt.Sprintf("denied the request: %.*s", maxQuoted, denial.Error()),
		remedy: "change the names or the provider's policy",
	}
}

func revokedFault() *fault {
	return &fault{reason: Revoked, what: "revoked the certificate", remedy: "check the provider", final: true}
}

func expiredFault(at time.Time) *fault {
	return &fault{reason: Unusable, what: "gave a certificate that expired at " + words.Time(at), remedy: "check the provider and its CA", final: true}
}

func earlyFault(from time.Time) *fault {
	return &fault{
		reason: Unusable,
		what:   "gave a certificate that is not valid until " + words.Time(from),
		remedy: "check both clocks",
		clears: from.Add(-validity.ClockSkew),
	}
}

func legacyFault() *fault {
	return &fault{
		reason: Unusable,
		what:   "speaks the legacy tls-certificates protocol (v0, as easyrsa does), which sends private keys over the relation",
		remedy: "relate a provider that signs requests",
	}
}

// conflict explains a provider's silence by what it says it will not sign. The
// request is filed all the same, because the provider has the last word.
func (c Capabilities) conflict(want spec) *fault {
	refuses := func(capability *bool) bool { return capability != nil && !*capability }
	unsupported := func(format string, args ...any) *fault {
		return &fault{reason: Denied, what: "does not sign " + fmt.Sprintf(format, args...), remedy: "change the names or the provider"}
	}
	if want.ca && refuses(c.CACertificates) {
		return unsupported("CA certificates")
	}
	if ips := want.names.IPs(); len(ips) > 0 && refuses(c.IPAddresses) {
		return unsupported("IP addresses (%s)", ips[0])
	}
	for _, name := range want.names.DNS() {
		base, wildcard := strings.CutPrefix(name, "*.")
		allowed := slices.ContainsFunc(c.AllowedDomains, func(domain string) bool {
			domain = strings.Trim(strings.ToLower(domain), "*. ")
			return base == domain || !refuses(c.Subdomains) && strings.HasSuffix(base, "."+domain)
		})
		switch {
		case wildcard && refuses(c.Wildcards):
			return unsupported("wildcards (%s)", name)
		case len(c.AllowedDomains) > 0 && !allowed:
			return unsupported("%s (it allows %.200s)", name, strings.Join(c.AllowedDomains, ", "))
		}
	}
	return nil
}
