package pki

import (
	"bytes"
	"encoding/asn1"
	"slices"
)

// The first bytes of the ASN.1 elements that this package takes apart itself.
const (
	idInteger     = 0x02
	idOctetString = 0x04
	idSequence    = 0x30
	idExplicit0   = 0xa0
	idExplicit3   = 0xa3
	idConstructed = 0x20 // a flag
)

// maxDepth bounds the nesting of elements.
const maxDepth = 32

// An element is one ASN.1 value. Unlike encoding/asn1 it allows the indefinite
// lengths of BER, which tools that stream their output write.
type element struct {
	id        byte
	body, raw []byte
}

// readElement returns the element that data starts with.
func readElement(data []byte, depth int) (element, bool) {
	if len(data) < 2 || depth > maxDepth {
		return element{}, false
	}
	if indefinite := data[1] == 0x80; indefinite {
		end := 2
		for !bytes.HasPrefix(data[end:], []byte{0, 0}) {
			inner, ok := readElement(data[end:], depth+1)
			if !ok {
				return element{}, false
			}
			end += len(inner.raw)
		}
		return element{data[0], data[2:end], data[:end+2]}, true
	}
	start, size := 2, int64(data[1])
	if size > 0x80 {
		start, size = 2+int(size&0x7f), 0
		if start > min(6, len(data)) {
			return element{}, false
		}
		for _, b := range data[2:start] {
			size = size<<8 | int64(b)
		}
	}
	if size > int64(len(data)-start) {
		return element{}, false
	}
	end := start + int(size)
	return element{data[0], data[start:end], data[:end]}, true
}

// elements splits data, and returns nil unless all of it is elements.
func elements(data []byte) []element {
	var all []element
	for len(data) > 0 {
		next, ok := readElement(data, 0)
		if !ok {
			return nil
		}
		all, data = append(all, next), data[len(next.raw):]
	}
	return all
}

// fieldsOf returns the fields of the sequence that data starts with, or nil.
func fieldsOf(data []byte) []element {
	if outer, ok := readElement(data, 0); ok && outer.id == idSequence {
		return elements(outer.body)
	}
	return nil
}

// wrap encodes an element with the given contents.
func wrap(id byte, contents ...[]byte) []byte {
	der, _ := asn1.Marshal(slices.Concat(contents...)) // cannot fail, and gives an octet string
	der[0] = id
	return der
}

// is reports whether e is the object identifier id.
func (e element) is(id asn1.ObjectIdentifier) bool {
	if e.id != asn1.TagOID {
		return false
	}
	var have asn1.ObjectIdentifier
	_, err := asn1.Unmarshal(e.raw, &have)
	return err == nil && have.Equal(id)
}

// pkcs7Certificates returns the certificates in a PKCS #7 bundle. The result is
// false if der is not one.
func pkcs7Certificates(der []byte) ([][]byte, bool) {
	signedData := asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2}
	outer := fieldsOf(der)
	if len(outer) != 2 || !outer[0].is(signedData) {
		return nil, false
	}
	var certs [][]byte
	for _, field := range fieldsOf(outer[1].body) {
		if field.id != idExplicit0 {
			continue
		}
		for _, cert := range elements(field.body) {
			certs = append(certs, cert.raw)
		}
	}
	return certs, true
}
