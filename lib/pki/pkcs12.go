package pki

import (
	"crypto"
	"crypto/x509"
	"errors"
	"math/big"
	"strings"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

// maxIterations bounds the hashing that a PKCS #12 file may ask for in all,
// since every hook opens it. Java, which asks for most, stays under 250,000.
const maxIterations = 2_000_000

// maxOpening bounds the hashing that cannot be counted beforehand: a key may lie
// inside the encrypted contents, with a count of its own.
const maxOpening = 5 * time.Second

var errTooSlow = errors.New("too slow to open")

const reexport = "convert it with `openssl pkcs12 -legacy -nodes`, and supply the result as tls-crt"

// parsePKCS12 reads a .pfx or .p12 file, binary or in base64.
func parsePKCS12(text, password string) (crypto.Signer, []*x509.Certificate, error) {
	found, err := scan(text)
	switch {
	case err != nil && fileName.MatchString(text):
		return nil, nil, invalidf("found a file's name, not its contents; write pfx#file=PATH")
	case err != nil:
		return nil, nil, invalidf("found no PKCS#12 keystore, or a damaged one; supply the whole file with pfx#file=PATH")
	case found[0].kind != kindPKCS12:
		return nil, nil, invalidf("found %s, not a PKCS#12 keystore; supply PEM as tls-crt and tls-key", found[0].kind)
	}
	der := found[0].der
	if iterations(elements(der), 0) > maxIterations {
		return nil, nil, invalidf("the keystore takes more than %d rounds of hashing to open; %s", maxIterations, reexport)
	}

	key, certs, err := openPKCS12(der, password)
	switch {
	case err == nil:
		return key, certs, nil
	case errors.Is(err, errTooSlow):
		return nil, nil, invalidf("the keystore takes more than %s to open; %s", maxOpening, reexport)
	case errors.Is(err, pkcs12.ErrIncorrectPassword) && password == "":
		return nil, nil, invalidf("the keystore has a password; add it to the secret under the key password")
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return nil, nil, invalidf("the password does not open the keystore; correct the secret's key password")
	case strings.Contains(err.Error(), "private key missing"):
		return nil, nil, invalidf("the keystore holds no private key; export it again with the key")
	case strings.Contains(err.Error(), "exactly one key"):
		return nil, nil, invalidf("the keystore holds more than one private key; export only the certificate's")
	case strings.HasPrefix(err.Error(), "pkcs12: "):
		return nil, nil, invalidf("cannot read the keystore (%.100s); %s", strings.TrimPrefix(err.Error(), "pkcs12: "), reexport)
	}
	return nil, nil, invalidf("cannot read the keystore; %s", reexport) // a key's parser may quote it
}

// openPKCS12 gives up after maxOpening. The decoder cannot be stopped, so it then
// goes on until the process ends.
func openPKCS12(der []byte, password string) (crypto.Signer, []*x509.Certificate, error) {
	var key crypto.Signer
	var certs []*x509.Certificate
	done := make(chan error, 1)
	go func() {
		// A password that came from a file ends in a line break.
		trimmed := strings.TrimSpace(strings.TrimPrefix(password, "\ufeff"))
		var err error
		key, certs, err = decodePKCS12(der, trimmed)
		if errors.Is(err, pkcs12.ErrIncorrectPassword) && trimmed != password {
			key, certs, err = decodePKCS12(der, password)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return key, certs, err
	case <-time.After(maxOpening):
		return nil, nil, errTooSlow
	}
}

func decodePKCS12(der []byte, password string) (crypto.Signer, []*x509.Certificate, error) {
	key, first, others, err := pkcs12.DecodeChain(der, password)
	if signer, ok := key.(crypto.Signer); ok && err == nil {
		return signer, append(others, first), nil
	}
	if err == nil {
		return nil, nil, errors.New("its key cannot sign")
	}
	if !strings.HasPrefix(err.Error(), "x509: ") {
		return nil, nil, err
	}
	raw, err := pkcs12.ToPEM(der, password) //nolint:staticcheck // Only it returns certificates that crypto/x509 refuses.
	if err != nil {
		return nil, nil, err
	}
	var found blocks
	for _, b := range raw {
		found = append(found, block{kind: labelKind(b.Type), der: b.Bytes})
	}
	signer, keyErr := found.key()
	certs, err := found.certificates()
	return signer, certs, errors.Join(keyErr, err)
}

// iterations adds up the counts that follow a salt anywhere in a file.
func iterations(fields []element, depth int) int64 {
	var total int64
	for i, field := range fields {
		switch {
		case field.id == idInteger && i > 0 && fields[i-1].id == idOctetString:
			count := new(big.Int).SetBytes(field.body)
			if count.BitLen() > 31 {
				return maxIterations + 1
			}
			total += count.Int64()
		case depth < maxDepth && (field.id&idConstructed != 0 || field.id == idOctetString && len(fieldsOf(field.body)) > 0):
			total += iterations(elements(field.body), depth+1)
		}
	}
	return total
}
