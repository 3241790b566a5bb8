package pki

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxSubjectSize keeps a request within what providers take.
const maxSubjectSize = 4 << 10

// ParseSubject reads subject fields written as "O=Example,C=DE" or
// "/O=Example/C=DE". It knows O, OU, C, ST, L, STREET, POSTALCODE, SERIALNUMBER,
// DC and EMAIL, in any case. A separator counts only before another field, so
// "O=Example, Inc." needs no escape, though a backslash or double quotes work.
// CN is refused: a request's common name comes from its names.
//
// A subject that repeats a field or has a DC is a path in a directory, so
// ExtraNames then lists all its fields in the order typed. See [EncodeSubject].
func ParseSubject(text string) (pkix.Name, error) {
	if len(text) > maxSubjectSize {
		return pkix.Name{}, invalidf("the subject is longer than %d bytes; leave some fields out", maxSubjectSize)
	}
	var subject pkix.Name
	var typed []pkix.AttributeTypeAndValue
	ordered := false
	for _, field := range splitSubject(text) {
		key, value, ok := strings.Cut(field, "=")
		if !ok {
			return pkix.Name{}, invalidf("%s is not a subject field; write them as O=Example,C=DE", quote(field))
		}
		attribute, err := subjectField(strings.TrimSpace(key), unescapeValue(value))
		if err != nil {
			return pkix.Name{}, err
		}
		ordered = ordered || attribute.Type.Equal(domainComponentID()) || hasAttribute(typed, attribute.Type)
		typed = append(typed, attribute)
		subject.FillFromRDNSequence(&pkix.RDNSequence{{attribute}})
	}
	subject.Names = nil
	for _, attribute := range typed {
		if ordered || attribute.Type.Equal(emailID()) {
			subject.ExtraNames = append(subject.ExtraNames, attribute)
		}
	}
	return subject, nil
}

// EncodeSubject returns a subject as DER, for the RawSubject of a request. If
// ExtraNames sets the order of the fields, the common name comes after them.
func EncodeSubject(subject pkix.Name) ([]byte, error) {
	commonNameID := attributeID(3)
	ordered := slices.ContainsFunc(subject.ExtraNames, func(attribute pkix.AttributeTypeAndValue) bool {
		return attribute.Type.Equal(domainComponentID()) || len(attribute.Type) == 4 && attribute.Type.Equal(attributeID(attribute.Type[3]))
	})
	if ordered && subject.CommonName != "" && !hasAttribute(subject.ExtraNames, commonNameID) {
		subject.ExtraNames = append(slices.Clip(subject.ExtraNames), pkix.AttributeTypeAndValue{Type: commonNameID, Value: subject.CommonName})
	}
	der, err := asn1.Marshal(subject.ToRDNSequence())
	if err != nil {
		return nil, invalidf("cannot encode the subject: %v", err)
	}
	return der, nil
}

func attributeID(arc int) asn1.ObjectIdentifier { return asn1.ObjectIdentifier{2, 5, 4, arc} }
func emailID() asn1.ObjectIdentifier            { return asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1} }
func domainComponentID() asn1.ObjectIdentifier {
	return asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}
}

func hasAttribute(attributes []pkix.AttributeTypeAndValue, id asn1.ObjectIdentifier) bool {
	return slices.ContainsFunc(attributes, func(attribute pkix.AttributeTypeAndValue) bool { return attribute.Type.Equal(id) })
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

func subjectField(key, value string) (pkix.AttributeTypeAndValue, error) {
	field := pkix.AttributeTypeAndValue{Value: value}
	ascii := asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(value)}
	isWord := !strings.ContainsFunc(value, func(r rune) bool { return r > '~' || r <= ' ' })
	limit := 64 // RFC 5280's bound for most fields
	switch strings.ToUpper(key) {
	case "O":
		field.Type = attributeID(10)
	case "OU":
		field.Type = attributeID(11)
	case "C":
		value = strings.ToUpper(value)
		if len(value) != 2 || strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
			return field, invalidf("C is %s; use a two-letter country code such as DE", quote(value))
		}
		field.Type, field.Value = attributeID(6), value
	case "ST", "S":
		field.Type, limit = attributeID(8), 128
	case "L":
		field.Type, limit = attributeID(7), 128
	case "STREET":
		field.Type, limit = attributeID(9), 128
	case "POSTALCODE":
		field.Type, limit = attributeID(17), 40
	case "SERIALNUMBER":
		field.Type = attributeID(5)
	case "DC":
		if !isWord {
			return field, invalidf("%s is %s; use one ASCII label of a domain, as in DC=example,DC=com", key, quote(value))
		}
		field.Type, field.Value = domainComponentID(), ascii
	case "EMAIL", "EMAILADDRESS", "E":
		if !strings.Contains(value, "@") || !isWord {
			return field, invalidf("%s is %s; use an ASCII mail address such as ops@example.com", key, quote(value))
		}
		field.Type, field.Value, limit = emailID(), ascii, 255
	case "CN":
		return field, invalidf("CN cannot be set, because the common name is taken from the names to certify; leave it out")
	default:
		return field, invalidf("%s is not a subject field; use O, OU, C, ST, L, STREET, POSTALCODE, SERIALNUMBER, DC or EMAIL", quote(key))
	}
	switch runes := []rune(value); {
	case len(runes) == 0:
		return field, invalidf("%s has no value; give it one or leave it out", key)
	case len(runes) > limit:
		return field, invalidf("%s is longer than %d characters; shorten it", key, limit)
	case !utf8.ValidString(value) || slices.ContainsFunc(runes, unicode.IsControl):
		return field, invalidf("%s holds a control character; type it again", key)
	}
	return field, nil
}
