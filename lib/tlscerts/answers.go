package tlscerts

import (
	"encoding/json"
	"encoding/pem"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// maxAnswers bounds the entries considered for one request. Some providers
// write one for each unit that repeats it.
const maxAnswers = 100

// answers is a provider's application databag, by the DER of each request.
type answers struct {
	certificates map[string][]wireCertificate
	denials      map[string]Denial
	capabilities Capabilities
	// unreadable is why the list of certificates could not be read to its end.
	unreadable error
	// skipped counts the entries that could not be read.
	skipped int
}

func readAnswers(bag juju.Databag) answers {
	a := answers{certificates: map[string][]wireCertificate{}, denials: map[string]Denial{}}
	var entries []wireCertificate
	entries, a.skipped, a.unreadable = decodeList[wireCertificate](bag, certificatesKey)
	for _, entry := range entries {
		if request := requestDER(entry.CSR); len(a.certificates[request]) < maxAnswers {
			a.certificates[request] = append(a.certificates[request], entry)
		}
	}
	// These two only explain a missing certificate, so damage is passed over.
	denials, _, _ := decodeList[wireDenial](bag, denialsKey)
	for _, denial := range denials {
		a.denials[requestDER(denial.CSR)] = denial.Error
	}
	if text := bag[capabilitiesKey]; len(text) > maxEntryBytes || json.Unmarshal([]byte(text), &a.capabilities) != nil {
		a.capabilities = Capabilities{}
	}
	return a
}

// requestDER identifies a request however its PEM was wrapped, without the cost
// of parsing every other unit's.
func requestDER(text string) string {
	if block, _ := pem.Decode([]byte(wirePEM(text))); block != nil {
		return string(block.Bytes)
	}
	return ""
}

func (a answers) hasEntry(c *credential) bool { return len(a.certificates[string(c.csr.Raw)]) > 0 }

// apply gives c the best verified chain on offer, or marks it revoked. If there
// is no such chain it returns why, or nil while the provider is silent.
func (a answers) apply(c *credential, criteria pki.Criteria) *fault {
	var good []pki.Pair
	var revoked []string // leaves, as DER
	var problem *fault
	if c.revoked {
		revoked = append(revoked, string(c.Chain.Leaf().Raw))
	}
	for _, entry := range a.certificates[string(c.csr.Raw)] {
		pair, f := verify(entry, c, criteria)
		switch {
		case entry.Revoked && len(pair.Chain) > 0:
			revoked, problem = append(revoked, string(pair.Chain.Leaf().Raw)), revokedFault()
		case f != nil:
			problem = f
		default:
			good = append(good, pair)
		}
	}
	isRevoked := func(pair pki.Pair) bool { return slices.Contains(revoked, string(pair.Chain.Leaf().Raw)) }

	good = slices.DeleteFunc(good, isRevoked)
	if len(good) > 0 {
		best := slices.MaxFunc(good, byFreshness)
		held := slices.IndexFunc(good, func(pair pki.Pair) bool { return c.Chain.Equal(pair.Chain) })
		if held >= 0 && byFreshness(c.Pair, best) == 0 {
			best = good[held]
		}
		c.take(best, criteria.Now)
		return nil
	}
	if c.issued() && !c.revoked && isRevoked(c.Pair) {
		c.revoked, c.unsaved = true, true
	}

	denial, denied := a.denials[string(c.csr.Raw)]
	switch {
	case problem != nil:
		return problem
	case denied:
		return deniedFault(denial)
	case a.unreadable != nil:
		return unusableFault("%v", a.unreadable)
	case c.issued():
		return nil
	case a.skipped > 0:
		return unusableFault("%d of its entries cannot be read", a.skipped)
	}
	return a.capabilities.conflict(c.spec())
}

// byFreshness orders chains by when the leaf was issued, then by expiry.
func byFreshness(a, b pki.Pair) int {
	if order := a.Chain.Leaf().NotBefore.Compare(b.Chain.Leaf().NotBefore); order != 0 {
		return order
	}
	_, aEnd := a.Chain.Validity()
	_, bEnd := b.Chain.Validity()
	return aEnd.Compare(bEnd)
}
