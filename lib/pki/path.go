package pki

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"slices"
	"time"

	"github.com/gateway-tls/gateway-tls/internal/validity"
)

// maxChainSteps bounds the work for one chain. A step is a leaf, or a signature
// of usual cost.
const maxChainSteps = 200

// stepsToCheck grows with the square of an RSA key's size, as the time does.
func stepsToCheck(issuer *x509.Certificate) int {
	const usualBits = 4096
	key, ok := publicKey(issuer).(*rsa.PublicKey)
	if !ok || checkSize(key) != nil {
		return 1
	}
	return max(1, key.N.BitLen()*key.N.BitLen()/(usualBits*usualBits))
}

// A path is one way up from a leaf, with all that decides between paths.
type path struct {
	chain Chain
	// defect says why it is no chain at all, and flaw why clients would refuse it.
	defect, flaw error
	// lapsed is whether a certificate in it is not valid now.
	lapsed bool
	// anchored is whether it leads to one of the authorities.
	anchored bool
	rooted   bool
	// unchecked is the lowest certificate whose signature could not be checked.
	unchecked *x509.Certificate
	// cut is the lapsed or flawed cross-certificate that the chain stops short of.
	cut *x509.Certificate
}

func (p path) sound() bool { return p.defect == nil && p.flaw == nil && !p.lapsed }

// compare puts the better of two paths first.
func (p path) compare(other path) int {
	_, ends := p.chain[1:].Validity()
	_, otherEnds := other.chain[1:].Validity()
	return cmp.Or(
		prefer(p.defect == nil, other.defect == nil),
		prefer(p.flaw == nil, other.flaw == nil),
		prefer(!p.lapsed, !other.lapsed),
		other.chain.Leaf().NotAfter.Compare(p.chain.Leaf().NotAfter),
		prefer(p.cut == nil, other.cut == nil),
		prefer(p.anchored, other.anchored),
		prefer(p.unchecked == nil, other.unchecked == nil),
		prefer(p.chain.weakness() == "", other.chain.weakness() == ""),
		otherEnds.Compare(ends),
		prefer(p.rooted, other.rooted),
		cmp.Compare(len(p.chain), len(other.chain)),
		compareDER(other.chain.Leaf(), p.chain.Leaf()),
	)
}

// prefer orders true before false.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// A search follows every path upwards from some leaves, and keeps the best.
type search struct {
	Criteria
	pool, authorities []*x509.Certificate
	steps             int
	best              path
}

// findPath gives the same result for any order of pool.
func (c Criteria) findPath(leaves, pool, authorities []*x509.Certificate) (path, error) {
	s := search{Criteria: c, pool: distinct(pool), authorities: authorities}
	for _, leaf := range distinct(leaves) {
		s.steps++
		if s.steps > maxChainSteps {
			break
		}
		s.extend(Chain{leaf}, nil)
	}
	if s.steps > maxChainSteps {
		return path{}, invalidf("too many certificates could be issuers of %s; supply only its own chain", describe(leaves[0]))
	}
	return s.best, s.best.defect
}

func distinct(certs []*x509.Certificate) []*x509.Certificate {
	return slices.CompactFunc(slices.SortedFunc(slices.Values(certs), compareDER), (*x509.Certificate).Equal)
}

// extend follows each issuer of the chain's top, and considers the chain itself if
// it has none. unverified is the lowest certificate whose signature was not checked.
func (s *search) extend(chain Chain, unverified *x509.Certificate) {
	top, extended := chain.Top(), false
	for _, parent := range s.pool {
		if len(chain) > MaxChainLength || !namesAsIssuer(top, parent) || chain.holdsIdentityOf(parent) {
			continue
		}
		s.steps += stepsToCheck(parent)
		if s.steps > maxChainSteps {
			return
		}
		switch issued(parent, top) {
		case mismatch:
			continue
		case unchecked:
			if IsSelfSigned(top) {
				continue
			}
			s.extend(append(slices.Clip(chain), parent), cmp.Or(unverified, top))
		case verified:
			s.extend(append(slices.Clip(chain), parent), unverified)
		}
		extended = true
	}
	if !extended {
		s.consider(chain, unverified)
	}
}

// consider keeps a finished chain if it is the best so far.
func (s *search) consider(chain Chain, unverified *x509.Certificate) {
	found := s.judge(chain)
	found.anchored = slices.ContainsFunc(s.authorities, chain.holdsIdentityOf)
	found = s.withoutCrossCertificate(found)
	if i := slices.Index(found.chain, unverified); i >= 0 && i < len(found.chain)-1 {
		found.unchecked = unverified
	}
	if s.best.chain == nil || found.compare(s.best) < 0 {
		s.best = found
	}
}

func (c Criteria) judge(chain Chain) path {
	p := path{chain: chain, defect: chain.defect(), rooted: looksSelfSigned(chain.Top()), lapsed: !validAt(chain, c.Now)}
	if len(chain) > MaxChainLength {
		p.defect = invalidf("the chain is longer than %d certificates; use a CA nearer its root", MaxChainLength)
	}
	if p.defect == nil {
		p.flaw = chain.flaw(c.Purpose)
	}
	return p
}

// validAt is always true for the zero time.
func validAt(chain Chain, now time.Time) bool {
	notBefore, notAfter := chain.Validity()
	return now.IsZero() || notAfter.After(now) && !notBefore.After(now.Add(validity.ClockSkew))
}
