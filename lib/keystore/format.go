package keystore

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gateway-tls/gateway-tls/internal/field"
)

// Format is a kind of Java keystore.
type Format string

// The formats that [Files] can write.
const (
	JKS    Format = "jks"
	PKCS12 Format = "pkcs12"
)

// ParseFormats reads a list such as "jks, pkcs12", in any case and order, with
// or without quotes and brackets; "p12", "pfx" and "pkcs#12" also mean PKCS12.
// The result is sorted and has each format once. Empty text gives none.
// The error matches errors.NotValid.
func ParseFormats(text string) ([]Format, error) {
	separator := func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(",;+[]\"'\u2018\u2019\u201c\u201d\ufeff", r)
	}
	var formats []Format
	for _, word := range strings.FieldsFunc(text, separator) {
		switch strings.TrimPrefix(strings.ToLower(word), ".") {
		case "jks":
			formats = append(formats, JKS)
		case "pkcs12", "pkcs#12", "pkcs-12", "pkcs_12", "p12", "pfx":
			formats = append(formats, PKCS12)
		default:
			return nil, unknownFormat(word)
		}
	}
	slices.Sort(formats)
	return slices.Compact(formats), nil
}

func unknownFormat(word string) error {
	return field.Invalid("%s is not a keystore format: use jks, pkcs12 or both", field.Quote(word))
}

// minPassword is the shortest password with which keytool will write a store.
const minPassword = 6

// ParsePassword returns the password without the white space and byte order
// mark that a file puts around it. What is left must be six or more printable
// ASCII characters: Java 17 cannot open a PKCS #12 file with any other, and the
// JKS encoder would silently use a different password.
// The error matches errors.NotValid and never shows the password.
func ParsePassword(text string) (string, error) {
	password := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if strings.ContainsFunc(password, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", field.Invalid("the keystore password has a character that Java cannot use: keep to one line of printable ASCII")
	}
	if len(password) < minPassword {
		return "", field.Invalid("the keystore password is too short for keytool: use at least %d characters", minPassword)
	}
	return password, nil
}
