package tlscerts

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"slices"

	"github.com/gateway-tls/gateway-tls/lib/juju"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

// Juju fails a hook that leaves more than 16 MiB in a databag.
const (
	certificatesBudget = 12 << 20
	denialsBudget      = 3 << 20
)

// publishedAnswers is our databag, by the text of the request.
type publishedAnswers struct {
	answers map[string]Answer
	// trimmed finds the answer to a request whose white space has changed.
	trimmed map[string]Answer
}

// readPublished skips what it cannot decode, which leaves that request
// unanswered.
func readPublished(bag juju.Databag, issuers certificateCache) publishedAnswers {
	published := publishedAnswers{answers: map[string]Answer{}, trimmed: map[string]Answer{}}
	add := func(text string, answer Answer) {
		published.answers[text], published.trimmed[wirePEM(text)] = answer, answer
	}
	denials, _, _ := decodeList[wireDenial](bag, denialsKey)
	for _, entry := range denials {
		add(entry.CSR, Answer{Denial: &entry.Error})
	}
	certificates, _, _ := decodeList[wireCertificate](bag, certificatesKey)
	for _, entry := range certificates {
		if chain := issuers.chainOf(entry); chain != nil {
			add(entry.CSR, Answer{Chain: chain, Revoked: entry.Revoked})
		}
	}
	return published
}

func (p publishedAnswers) answerTo(text string) Answer { return p.trimmed[wirePEM(text)] }

// without returns the answered texts that are not among requests.
func (p publishedAnswers) without(requests []wireRequest) []string {
	requested := map[string]bool{}
	for _, request := range requests {
		requested[request.CSR] = true
	}
	var absent []string
	for text := range p.answers {
		if !requested[text] {
			absent = append(absent, text)
		}
	}
	slices.Sort(absent)
	return absent
}

// certificateCache parses each PEM text once: entries share their issuers.
type certificateCache map[string]*x509.Certificate

func (c certificateCache) chainOf(entry wireCertificate) pki.Chain {
	var chain pki.Chain
	for _, text := range append([]string{entry.Certificate}, entry.Chain...) {
		if c[text] == nil {
			certs, err := pki.ParseCertificates(text)
			if err != nil {
				return nil
			}
			c[text] = certs[0]
		}
		if !slices.Contains(chain, c[text]) {
			chain = append(chain, c[text])
		}
	}
	return chain
}

// databag encodes the answers. They are sorted, so the same answers always give
// the same bytes. It denies the orders whose certificates do not fit.
func (r *relationInbox) databag(capabilities Capabilities) juju.Databag {
	certificates := budgetedList[wireCertificate]{room: certificatesBudget}
	denials := budgetedList[wireDenial]{room: denialsBudget}
	full := Denial{Code: OtherDenial, Message: "the relation has no room for more certificates; withdraw some requests, or shorten this one"}
	for _, order := range r.orders {
		placed := false
		for _, text := range order.spellings {
			switch {
			case len(order.Chain) > 0:
				fits := certificates.add(text, order.entry(text))
				if !fits {
					denials.add(text, wireDenial{CSR: text, Error: full})
				}
				placed = placed || fits
			case order.Denial != nil:
				denials.add(text, wireDenial{CSR: text, Error: *order.Denial})
			}
		}
		if len(order.Chain) > 0 && !placed {
			order.Deny(full)
		}
	}
	for _, denial := range r.rejected {
		denials.add(denial.CSR, denial)
	}

	bag := juju.Databag{certificatesKey: certificates.encode(), denialsKey: "", capabilitiesKey: ""}
	if len(denials.entries) > 0 {
		bag[denialsKey] = denials.encode()
	}
	if encoded, _ := json.Marshal(capabilities); string(encoded) != "{}" { // cannot fail
		bag[capabilitiesKey] = string(encoded)
	}
	return bag
}

func (o *Order) entry(request string) wireCertificate {
	chain := make([]string, len(o.Chain))
	for i, cert := range o.Chain {
		chain[i] = wirePEM(pki.EncodeCertificates(cert))
	}
	return wireCertificate{CSR: request, Certificate: chain[0], CA: chain[len(chain)-1], Chain: chain, Revoked: o.Revoked}
}

// budgetedList is a JSON list that stops growing at a size, and takes no entry
// that [decodeList] would skip.
type budgetedList[T any] struct {
	room    int
	entries []encodedEntry
}

type encodedEntry struct {
	key  string
	json []byte
}

// add reports whether the entry fitted. The list is sorted by key.
func (l *budgetedList[T]) add(key string, entry T) bool {
	encoded, _ := json.Marshal(entry) // cannot fail for the wire types
	if len(encoded) >= l.room || len(encoded) > maxEntryBytes || len(l.entries) == maxEntries {
		return false
	}
	l.room -= len(encoded) + len(",")
	l.entries = append(l.entries, encodedEntry{key, encoded})
	return true
}

func (l *budgetedList[T]) encode() string {
	slices.SortFunc(l.entries, func(a, b encodedEntry) int { return cmp.Compare(a.key, b.key) })
	list := []byte{'['}
	for i, entry := range l.entries {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, entry.json...)
	}
	return string(append(list, ']'))
}
