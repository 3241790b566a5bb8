package pki

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"slices"
	"strings"
)

// signedData is the outline of a certificate and of a signing request.
type signedData struct {
	Body      asn1.RawValue
	Algorithm pkix.AlgorithmIdentifier
	Signature asn1.BitString
}

// A verdict is what checking a signature showed.
type verdict int

const (
	mismatch verdict = iota
	// unchecked means that this package lacks the algorithm, or that the key is
	// of a size that it does not compute with.
	unchecked
	verified
)

// checkSignature checks the signature of a certificate or request, given whole
// as raw.
func checkSignature(key crypto.PublicKey, algorithm x509.SignatureAlgorithm, raw []byte) verdict {
	const fewestRSABits = 1024 // that crypto/rsa works with
	var signed signedData
	if _, err := asn1.Unmarshal(raw, &signed); err != nil {
		return mismatch
	}
	rsaKey, isRSA := key.(*rsa.PublicKey)
	switch isPSS := signed.Algorithm.Algorithm.Equal(pssID()); {
	case key == nil, isRSA && (rsaKey.N.BitLen() > MaxRSABits || rsaKey.N.BitLen() < fewestRSABits):
		return unchecked
	case isPSS && isRSA:
		return checkPSS(rsaKey, signed)
	case isPSS:
		return mismatch
	}
	err := (&x509.Certificate{PublicKey: key}).CheckSignature(algorithm, signed.Body.FullBytes, signed.Signature.RightAlign())
	if _, insecure := errors.AsType[x509.InsecureAlgorithmError](err); insecure || errors.Is(err, x509.ErrUnsupportedAlgorithm) {
		return unchecked
	}
	return verdictOf(err)
}

func verdictOf(err error) verdict {
	if err != nil {
		return mismatch
	}
	return verified
}

// checkPSS allows any length of salt. crypto/x509 allows only the hash's own.
func checkPSS(key *rsa.PublicKey, signed signedData) verdict {
	hash, salt := pssParameters(signed.Algorithm)
	if hash == 0 {
		return unchecked
	}
	digest := hash.New()
	digest.Write(signed.Body.FullBytes)
	return verdictOf(rsa.VerifyPSS(key, hash, digest.Sum(nil), signed.Signature.RightAlign(), &rsa.PSSOptions{SaltLength: salt}))
}

func pssID() asn1.ObjectIdentifier { return asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 10} }

// pssParameters returns a zero hash for parameters that crypto/rsa cannot use.
func pssParameters(algorithm pkix.AlgorithmIdentifier) (hash crypto.Hash, salt int) {
	var parameters struct {
		Hash pkix.AlgorithmIdentifier `asn1:"explicit,tag:0"`
		Mask struct {
			Function asn1.ObjectIdentifier
			Hash     pkix.AlgorithmIdentifier
		} `asn1:"explicit,tag:1"`
		Salt int `asn1:"optional,explicit,tag:2,default:20"`
	}
	_, err := asn1.Unmarshal(algorithm.Parameters.FullBytes, &parameters)
	if err != nil || !parameters.Hash.Algorithm.Equal(parameters.Mask.Hash.Algorithm) || parameters.Salt < 0 || parameters.Salt > MaxRSABits/8 {
		return 0, 0
	}
	for i, hash := range []crypto.Hash{crypto.SHA256, crypto.SHA384, crypto.SHA512, crypto.SHA224} {
		if parameters.Hash.Algorithm.Equal(asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, i + 1}) {
			return hash, parameters.Salt
		}
	}
	return 0, 0
}

// pssKeyInfo is an RSA key that may only make PSS signatures.
type pssKeyInfo struct {
	Algorithm pkix.AlgorithmIdentifier
	Key       asn1.BitString
}

func pssKeyOf(cert *x509.Certificate) (pssKeyInfo, bool) {
	var info pssKeyInfo
	if cert.PublicKey != nil {
		return info, false
	}
	_, err := asn1.Unmarshal(cert.RawSubjectPublicKeyInfo, &info)
	return info, err == nil && info.Algorithm.Algorithm.Equal(pssID())
}

// publicKey also knows RSA-PSS keys. It is nil for a key of an unknown kind.
func publicKey(cert *x509.Certificate) crypto.PublicKey {
	if info, ok := pssKeyOf(cert); ok {
		if key, err := x509.ParsePKCS1PublicKey(info.Key.RightAlign()); err == nil {
			return key
		}
	}
	return cert.PublicKey
}

// signingAlgorithm returns what a CA must sign with, or zero if the choice is free.
func signingAlgorithm(ca *x509.Certificate) (x509.SignatureAlgorithm, error) {
	info, ok := pssKeyOf(ca)
	if !ok {
		return 0, nil
	}
	if unrestricted := len(info.Algorithm.Parameters.FullBytes) == 0; unrestricted {
		return x509.SHA256WithRSAPSS, nil
	}
	hash, leastSalt := pssParameters(info.Algorithm)
	algorithm, ok := map[crypto.Hash]x509.SignatureAlgorithm{
		crypto.SHA256: x509.SHA256WithRSAPSS, crypto.SHA384: x509.SHA384WithRSAPSS, crypto.SHA512: x509.SHA512WithRSAPSS,
	}[hash]
	if !ok || leastSalt > hash.Size() {
		return 0, invalidf("the RSA-PSS key of %s is restricted to parameters that cannot be signed with here; use a CA with a plain RSA or ECDSA key", describe(ca))
	}
	return algorithm, nil
}

// issued tells whether parent signed child. Where the signature cannot be
// checked it goes by names and key identifiers, as clients do to find an issuer.
func issued(parent, child *x509.Certificate) verdict {
	if !namesAsIssuer(child, parent) {
		return mismatch
	}
	result := checkSignature(publicKey(parent), child.SignatureAlgorithm, child.Raw)
	if result == unchecked && keyIDsDiffer(parent, child) {
		return mismatch
	}
	return result
}

// IsSelfSigned reports whether cert names itself as its issuer and was signed
// with its own key, as a root is. A signature of a kind that this package cannot
// check is believed.
func IsSelfSigned(cert *x509.Certificate) bool { return issued(cert, cert) != mismatch }

// looksSelfSigned is [IsSelfSigned] without the cost of the signature, which
// clients do not check on a root either.
func looksSelfSigned(cert *x509.Certificate) bool {
	return namesAsIssuer(cert, cert) && !keyIDsDiffer(cert, cert)
}

func keyIDsDiffer(parent, child *x509.Certificate) bool {
	return len(parent.SubjectKeyId) > 0 && len(child.AuthorityKeyId) > 0 && !bytes.Equal(parent.SubjectKeyId, child.AuthorityKeyId)
}

func namesAsIssuer(child, parent *x509.Certificate) bool {
	return bytes.Equal(child.RawIssuer, parent.RawSubject) || len(child.Issuer.Names) > 0 && sameName(child.Issuer.Names, parent.Subject.Names)
}

// sameName ignores case, spacing and the type of string, as RFC 5280 asks.
func sameName(a, b []pkix.AttributeTypeAndValue) bool {
	return slices.EqualFunc(a, b, func(a, b pkix.AttributeTypeAndValue) bool {
		aText, aIsText := a.Value.(string)
		bText, bIsText := b.Value.(string)
		return a.Type.Equal(b.Type) && aIsText && bIsText && slices.EqualFunc(strings.Fields(aText), strings.Fields(bText), strings.EqualFold)
	})
}
