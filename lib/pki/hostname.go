package pki

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxDNSName  = 253
	maxDNSLabel = 63
	digits      = "0123456789"
	quoteMarks  = "\"'`“”‘’„«»"
)

// splitNames cuts a list into words, without the marks of JSON and YAML lists
// and the type prefixes that OpenSSL prints.
func splitNames(text []string) []string {
	joined := strings.NewReplacer(`\n`, " ", `\r`, " ", "IP Address:", " ").Replace(strings.Join(text, " "))
	var words []string
	for word := range strings.FieldsFuncSeq(joined, isNameSeparator) {
		word = strings.Trim(word, "\ufeff\u200b\u200e\u200f")
		for _, prefix := range []string{"dns:", "ip:"} {
			if len(word) >= len(prefix) && strings.EqualFold(word[:len(prefix)], prefix) && !isNumber(word[len(prefix):]) {
				word = word[len(prefix):]
			}
		}
		if strings.Trim(word, "[]-") != "" {
			words = append(words, word)
		}
	}
	return words
}

func isNameSeparator(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(",;，；、"+quoteMarks, r)
}

// hostOf strips the scheme, port, path and brackets from around a host.
func hostOf(word string) (string, error) {
	if _, err := netip.ParsePrefix(word); err == nil {
		return "", invalidf("%s is a network, which cannot be certified; list each address", quote(word))
	}
	host := word
	if _, rest, isURL := strings.Cut(word, "://"); isURL {
		host = rest[:strings.IndexAny(rest+"/", "/?#")]
	}
	host = strings.TrimSuffix(host, "/")
	if strings.Contains(host, "@") {
		// The word is not quoted: a URL may hold a password.
		return "", invalidf("a name holds an @; give host names, without a user or mailbox")
	}
	if i := strings.LastIndex(host, ":"); i > 0 && isNumber(host[i+1:]) && (host[i-1] == ']' || strings.Count(host, ":") == 1) {
		host = host[:i]
	}
	host = strings.Trim(host, "[]<>")
	if _, err := netip.ParseAddr(strings.TrimSuffix(host, ".")); err == nil {
		host = strings.TrimSuffix(host, ".")
	}
	return host, nil
}

// canonicalDNS gives the form of a host name or wildcard that goes in a
// certificate.
func canonicalDNS(name string) (string, error) {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		profile := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
		base, wild := strings.CutPrefix(name, "*.")
		ascii, err := profile.ToASCII(base)
		if err != nil || !utf8.ValidString(name) {
			return "", errors.New("it is not a valid international name")
		}
		name = ascii
		if wild {
			name = "*." + ascii
		}
	}
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	if isNumber(name[strings.LastIndex(name, ".")+1:]) {
		return "", errors.New("an IPv4 address has four numbers from 0 to 255, without leading zeros")
	}
	return name, checkLabels(name)
}

// checkLabels allows underscores, which service names use and TLS clients accept.
func checkLabels(name string) error {
	if len(name) > maxDNSName {
		return fmt.Errorf("it is longer than %d characters", maxDNSName)
	}
	for label := range strings.SplitSeq(strings.TrimPrefix(name, "*."), ".") {
		switch stray := strings.TrimLeft(label, "abcdefghijklmnopqrstuvwxyz-_"+digits); {
		case label == "":
			return errors.New("it has an empty label; remove the extra dot")
		case strings.HasPrefix(stray, "*"):
			return errors.New("a wildcard must be the whole first label, as in *.example.com")
		case stray != "":
			return fmt.Errorf("remove the %q", stray[:1])
		case len(label) > maxDNSLabel:
			return fmt.Errorf("a label is longer than %d characters", maxDNSLabel)
		case label[0] == '-' || label[len(label)-1] == '-':
			return errors.New("a label starts or ends with a hyphen")
		}
	}
	return nil
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, digits) == "" }
