package pki

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPEMSize leaves room for a whole system trust bundle.
const maxPEMSize = 1 << 20

// A kind is what a PEM block holds, worded for a message.
type kind string

const (
	kindCertificate  kind = "a certificate"
	kindRequest      kind = "a certificate signing request"
	kindKey          kind = "a private key"
	kindEncryptedKey kind = "an encrypted private key"
	kindSSHKey       kind = "an OpenSSH key"
	kindPublicKey    kind = "a public key"
	kindPKCS7        kind = "a PKCS#7 bundle without certificates"
	kindPKCS12       kind = "a PKCS#12 keystore"
	kindOther        kind = "another kind of PEM block"
)

type block struct {
	kind kind
	der  []byte
	err  error // why der could not be read
}

type blocks []block

func (bs blocks) has(k kind) bool {
	return slices.ContainsFunc(bs, func(b block) bool { return b.kind == k })
}

func (bs blocks) hasKey() bool { return bs.has(kindKey) || bs.has(kindEncryptedKey) }

// missing explains that bs holds something other than what was wanted.
func (bs blocks) missing(want kind) error {
	found := kindOther
	if i := slices.IndexFunc(bs, func(b block) bool { return b.kind != kindOther }); i >= 0 {
		found = bs[i].kind
	}
	next := "supply the block that starts with BEGIN CERTIFICATE"
	switch {
	case found == kindPKCS12:
		next = "put it under the secret's key pfx, with its password under password, or convert it with `openssl pkcs12 -nodes`"
	case found == kindRequest && want == kindCertificate:
		next = "supply the certificate that the CA issued for it"
	case want == kindKey:
		next = "supply the block that starts with BEGIN PRIVATE KEY"
	case want == kindRequest:
		next = "supply the block that starts with BEGIN CERTIFICATE REQUEST"
	}
	return invalidf("found %s, not %s; %s", found, want, next)
}

// scan finds the PEM blocks in text, whatever happened to it on its way here.
// It returns at least one block or an error.
func scan(text string) (blocks, error) {
	if len(text) > maxPEMSize {
		return nil, invalidf("the text is larger than %d KiB; supply only the PEM blocks needed", maxPEMSize>>10)
	}
	binary := isMangledDER(text)
	// A value copied from a Kubernetes Secret is PEM inside base64, and
	// sometimes is encoded once more on the way.
	for range 3 {
		if found := splitFile(text); len(found) > 0 {
			return found, nil
		}
		decoded, ok := decodeBase64(unmangle(text))
		if !ok {
			break
		}
		if len(decoded) == 0 {
			return nil, invalidf("the value is empty; supply the contents of a PEM file")
		}
		text = string(decoded)
	}
	if binary {
		return nil, invalidf("found a binary file, not PEM; convert DER with `openssl x509 -inform der` or `openssl pkey -inform der`, " +
			"and PKCS#12 with `openssl pkcs12 -nodes`")
	}
	return nil, invalidf("found no PEM block; supply the file's contents, from its BEGIN line to its END line, not its name")
}

// splitFile returns the blocks of a file that is PEM, DER, or one after the other.
// It looks for DER at the start of what is left, and then at the first place where
// text cannot go on. Whatever lies before or after DER is read as PEM.
func splitFile(text string) blocks {
	var found blocks
	data := []byte(text)
	for start := 0; start >= 0; {
		next, _ := readElement(data[start:], 0)
		switch k := derKind(next.raw); {
		case k != kindOther:
			found = append(found, splitBlocks(unmangle(string(data[:start])))...)
			found = append(found, block{kind: k, der: next.raw}.unbundled()...)
			data, start = data[start+len(next.raw):], 0
		case start == 0 && indexOfDER(data) > 0:
			start = indexOfDER(data)
		default:
			start = -1
		}
	}
	return append(found, splitBlocks(unmangle(string(data)))...)
}

// indexOfDER finds the start of a long sequence, which is never UTF-8 text.
func indexOfDER(data []byte) int {
	for i := 1; i < len(data); i++ {
		if data[i]&^3 == 0x80 && data[i-1] == idSequence {
			return i - 1
		}
	}
	return -1
}

// unbundled returns the certificates in b if it is a PKCS #7 bundle, which
// Windows also labels CERTIFICATE, and otherwise b.
func (b block) unbundled() blocks {
	certs, isBundle := pkcs7Certificates(b.der)
	switch {
	case b.kind == kindPKCS7 && (b.err != nil || !isBundle):
		return blocks{{kind: kindCertificate, err: invalidf("a PKCS#7 bundle is damaged or cut off; copy it again, whole")}}
	case !isBundle:
		return blocks{b}
	case len(certs) == 0:
		return blocks{{kind: kindPKCS7}}
	}
	var found blocks
	for _, der := range certs {
		found = append(found, block{kind: kindCertificate, der: der})
	}
	return found
}

// isMangledDER recognises DER that has passed through JSON or a text editor:
// it opens a sequence, and its other bytes are no longer all there.
func isMangledDER(text string) bool {
	return strings.HasPrefix(text, "\x30") && strings.ContainsRune(text, utf8.RuneError)
}

// unmangle undoes UTF-16, the escapes of JSON and shells, and the dashes and
// invisible characters of word processors. PEM itself is ASCII.
func unmangle(text string) string {
	if strings.Contains(text, `\`) {
		text = strings.ReplaceAll(text, "\x00", "")
		text = strings.ReplaceAll(text, `\\`, `\`)
		text = strings.NewReplacer(`\n`, "\n", `\r`, "\n", `\t`, " ", `\/`, "/", `\"`, `"`,
			`\u002b`, "+", `\u002B`, "+", `\u003d`, "=", `\u003D`, "=").Replace(text)
	}
	if isPlainASCII(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == 0, r == '\x1a', r == utf8.RuneError:
			return -1
		case r < utf8.RuneSelf:
			return r
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.Is(unicode.Pd, r), r == '−':
			return '-'
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, text)
}

// isPlainASCII lets clean text, which every hook reads, skip the slow repairs.
func isPlainASCII(text string) bool {
	for i := range len(text) {
		if b := text[i]; b == 0 || b == '\x1a' || b >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// splitBlocks needs no line breaks and does not count dashes, which base64
// never contains.
func splitBlocks(text string) blocks {
	var found blocks
	for _, part := range strings.Split(text, "-BEGIN")[1:] {
		label, rest, _ := strings.Cut(part, "-")
		body, _, ended := strings.Cut(rest, "-END")
		b := block{kind: labelKind(strings.Join(strings.Fields(label), " "))}
		der, ok := decodeBase64(strings.Trim(body, "-"))
		switch {
		case b.kind == kindKey && strings.Contains(body, "Proc-Type:"):
			b.kind = kindEncryptedKey
		case !ended:
			b.err = invalidf("%s is cut off before its END line; copy it again, whole", b.kind)
		case !ok:
			b.err = invalidf("%s is damaged between its BEGIN and END lines; copy it again", b.kind)
		}
		b.der = der
		found = append(found, b.unbundled()...)
	}
	return found
}

// decodeBase64 skips white space, padding, and the marks that quoting a text
// in mail, a shell or a table leaves around its lines.
func decodeBase64(text string) ([]byte, bool) {
	if der, err := base64.StdEncoding.DecodeString(text); err == nil {
		return der, true
	}
	text = strings.Map(func(r rune) rune {
		switch r {
		case ' ', '\t', '\r', '\n', '\f', '=', ',', '#', '%', '>', '|', '\\', '"', '\'', '`', '“', '”', '‘', '’':
			return -1
		}
		return r
	}, text)
	der, err := base64.RawStdEncoding.DecodeString(text)
	return der, err == nil
}

func labelKind(label string) kind {
	switch label {
	case "CERTIFICATE", "X509 CERTIFICATE", "TRUSTED CERTIFICATE":
		return kindCertificate
	case "CERTIFICATE REQUEST", "NEW CERTIFICATE REQUEST":
		return kindRequest
	case "PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY", "DSA PRIVATE KEY":
		return kindKey
	case "ENCRYPTED PRIVATE KEY":
		return kindEncryptedKey
	case "OPENSSH PRIVATE KEY":
		return kindSSHKey
	case "PUBLIC KEY", "RSA PUBLIC KEY":
		return kindPublicKey
	case "PKCS7", "CMS", "PKCS #7 SIGNED DATA":
		return kindPKCS7
	case "PKCS12":
		return kindPKCS12
	}
	return kindOther
}

// derKind recognises a value that came without BEGIN and END lines.
func derKind(der []byte) kind {
	fields := fieldsOf(der)
	if len(fields) == 0 {
		return kindOther
	}
	if _, ok := pkcs7Certificates(der); ok {
		return kindPKCS7
	}
	if _, ok := parseCertificate(der); ok {
		return kindCertificate
	}
	if _, err := x509.ParseCertificateRequest(der); err == nil {
		return kindRequest
	}
	if _, err := parseKeyDER(der); err == nil {
		return kindKey
	}
	if _, err := x509.ParsePKIXPublicKey(der); err == nil {
		return kindPublicKey
	}
	if version3 := []byte{idInteger, 1, 3}; bytes.Equal(fields[0].raw, version3) {
		return kindPKCS12
	}
	return kindOther
}

func encodeBlock(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}
