// Package secrettext stores long text in a Juju secret. Juju 3.4.0 allows
// a value 5 KiB after base64, which a certificate chain can exceed.
package secrettext

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

const partBytes = 3840

// Put stores text under key, and what does not fit under key-2, key-3 and so on.
// It replaces all that an earlier Put stored there.
func Put(content juju.SecretContent, key, text string) {
	for part := 1; content[partKey(key, part)] != ""; part++ {
		delete(content, partKey(key, part))
	}
	for part := 1; text != ""; part++ {
		size := min(len(text), partBytes)
		// Each part must be UTF-8 by itself.
		for size < len(text) && size > partBytes-utf8.UTFMax && !utf8.RuneStart(text[size]) {
			size--
		}
		content[partKey(key, part)], text = text[:size], text[size:]
	}
}

// Get returns what [Put] stored, or "".
func Get(content juju.SecretContent, key string) string {
	var text strings.Builder
	for part := 1; content[partKey(key, part)] != ""; part++ {
		text.WriteString(content[partKey(key, part)])
	}
	return text.String()
}

func partKey(key string, part int) string {
	if part == 1 {
		return key
	}
	return key + "-" + strconv.Itoa(part)
}
