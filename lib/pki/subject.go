package pki

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ParseSubject reads subject fields written as "O=Example,C=DE" or
// "/O=Example/C=DE". It knows O, OU, C, ST, L, STREET, POSTALCODE, SERIALNUMBER
// and EMAIL, in any case. A separator counts only before another field, so
// "O=Example, Inc." needs no escape, though a backslash or double quotes work.
// CN is refused: a request's common name comes from its names.
func ParseSubject(text string) (pkix.Name, error) {
	var subject pkix.Name
	for _, field := range splitSubject(text) {
		key, value, ok := strings.Cut(field, "=")
		if !ok {
			return pkix.Name{}, invalidf("%s is not a subject field; write them as O=Example,C=DE", quote(field))
		}
		if err := setSubjectField(&subject, strings.TrimSpace(key), unescapeValue(value)); err != nil {
			return pkix.Name{}, err
		}
	}
	return subject, nil
}

func splitSubject(text string) []string {
	text = unquote(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	text = strings.TrimPrefix(text, "subject=")
	var fields []string
	start, quoted := 0, false
	for i := 0; i <= len(text); i++ {
		switch {
		case i < len(text)-1 && text[i] == '\\':
			i++
		case i < len(text) && text[i] == '"':
			quoted = !quoted
		case i == len(text), !quoted && strings.IndexByte(",;/\n", text[i]) >= 0 && startsField(text[i+1:]):
			if field := strings.TrimSpace(text[start:i]); field != "" {
				fields = append(fields, field)
			}
			start = i + 1
		}
	}
	return fields
}

// startsField reports whether rest begins with KEY=, or holds nothing more.
func startsField(rest string) bool {
	rest = strings.TrimLeft(rest, ",;/ \t\r\n")
	afterKey := strings.TrimLeftFunc(rest, unicode.IsLetter)
	return rest == "" || afterKey != rest && strings.HasPrefix(strings.TrimSpace(afterKey), "=")
}

func unquote(text string) string {
	first, head := utf8.DecodeRuneInString(text)
	last, tail := utf8.DecodeLastRuneInString(text)
	if len(text) >= head+tail && strings.ContainsRune(quoteMarks, first) && strings.ContainsRune(quoteMarks, last) {
		return strings.TrimSpace(text[head : len(text)-tail])
	}
	return text
}

func unescapeValue(value string) string {
	return strings.NewReplacer(`\\`, `\`, `\,`, ",", `\;`, ";", `\/`, "/", `\=`, "=", `\+`, "+", `\"`, `"`).
		Replace(unquote(strings.TrimSpace(value)))
}

func setSubjectField(subject *pkix.Name, key, value string) error {
	limit := 64 // RFC 5280's bound for most fields
	switch strings.ToUpper(key) {
	case "O":
		subject.Organization = append(subject.Organization, value)
	case "OU":
		subject.OrganizationalUnit = append(subject.OrganizationalUnit, value)
	case "C":
		value = strings.ToUpper(value)
		if len(value) != 2 || strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
			return invalidf("C is %s; use a two-letter country code such as DE", quote(value))
		}
		subject.Country = append(subject.Country, value)
	case "ST", "S":
		subject.Province, limit = append(subject.Province, value), 128
	case "L":
		subject.Locality, limit = append(subject.Locality, value), 128
	case "STREET":
		subject.StreetAddress, limit = append(subject.StreetAddress, value), 128
	case "POSTALCODE":
		subject.PostalCode, limit = append(subject.PostalCode, value), 40
	case "SERIALNUMBER":
		subject.SerialNumber = value
	case "EMAIL", "EMAILADDRESS", "E":
		if !strings.Contains(value, "@") || strings.ContainsFunc(value, func(r rune) bool { return r > '~' || r <= ' ' }) {
			return invalidf("%s is %s; use an ASCII mail address such as ops@example.com", key, quote(value))
		}
		limit = 255
		subject.ExtraNames = append(subject.ExtraNames, pkix.AttributeTypeAndValue{
			Type:  asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1},
			Value: asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(value)},
		})
	case "CN":
		return invalidf("CN cannot be set, because the common name is taken from the names to certify; leave it out")
	default:
		return invalidf("%s is not a subject field; use O, OU, C, ST, L, STREET, POSTALCODE, SERIALNUMBER or EMAIL", quote(key))
	}
	switch runes := []rune(value); {
	case len(runes) == 0:
		return invalidf("%s has no value; give it one or leave it out", key)
	case len(runes) > limit:
		return invalidf("%s is longer than %d characters; shorten it", key, limit)
	case !utf8.ValidString(value) || slices.ContainsFunc(runes, unicode.IsControl):
		return invalidf("%s holds a control character; type it again", key)
	}
	return nil
}
