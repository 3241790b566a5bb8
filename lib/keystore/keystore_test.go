package keystore_test

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/internal/testing/tooltest"
	"github.com/gateway-tls/gateway-tls/lib/keystore"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

const password = `an "odd" $pass\word~`

var (
	both      = []keystore.Format{keystore.JKS, keystore.PKCS12}
	keystores = []string{"keystore.jks", "keystore.p12"}
	allFiles  = []string{"keystore.jks", "keystore.p12", "truststore.jks", "truststore.p12"}
	always    pkitest.Validity
)

func build(t testing.TB, pair pki.Pair, password string, existing map[string][]byte) map[string][]byte {
	t.Helper()
	files, err := keystore.Files(both, pair, password, existing)
	require.NoError(t, err)
	require.Equal(t, allFiles, slices.Sorted(maps.Keys(files)))
	return files
}

func changed(before, after map[string][]byte) []string {
	var names []string
	for _, name := range allFiles {
		if !bytes.Equal(before[name], after[name]) {
			names = append(names, name)
		}
	}
	return names
}

func issue(t testing.TB, ca pkitest.CA, keyType pki.KeyType) pki.Pair {
	key, err := keyType.Generate()
	require.NoError(t, err)
	return pki.Pair{Key: key, Chain: ca.Sign(t, pkitest.Request(t, key, "example.com"), always)}
}

func TestFilesChangeOnlyWithTheirMeaning(t *testing.T) {
	t.Parallel()
	ca := pkitest.Root(t, "root", always).Intermediate(t, "intermediate", always)
	pair := issue(t, ca, pki.RSA2048)
	before := build(t, pair, password, nil)
	reread, err := pki.ParsePair(pair.Chain.PEM(), pkitest.KeyPEM(t, pair.Key), "")
	require.NoError(t, err)

	for name, c := range map[string]struct {
		pair     pki.Pair
		password string
		want     []string
	}{
		"the same pair, read again": {reread, password, nil},
		"a newline on the password": {pair, password + "\n", nil},
		"a new password":            {pair, "another one", allFiles},
		"a new key":                 {ca.Issue(t, always, "example.com"), password, keystores},
		"a renewal on the same key": {pki.Pair{Key: pair.Key, Chain: ca.Sign(t, pkitest.Request(t, pair.Key, "example.com"), always)}, password, keystores},
		"a shorter chain":           {pki.Pair{Key: pair.Key, Chain: pair.Chain[:2]}, password, allFiles},
		"a leaf alone":              {pki.Pair{Key: pair.Key, Chain: pair.Chain[:1]}, password, allFiles},
		"another CA":                {pkitest.Root(t, "root", always).Issue(t, always, "example.com"), password, allFiles},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			after := build(t, c.pair, c.password, before)
			assert.Equal(t, c.want, changed(before, after))
			assert.Empty(t, changed(after, build(t, c.pair, c.password, after)), "it settles")
		})
	}
}

func TestOnlyAFileThatNoLongerOpensIsRebuilt(t *testing.T) {
	t.Parallel()
	pair := pkitest.Root(t, "root", always).Issue(t, always, "example.com")
	good := build(t, pair, password, nil)
	for i, name := range allFiles {
		file := good[name]
		flipped := bytes.Clone(file)
		flipped[len(file)/2] ^= 1
		for _, bad := range [][]byte{nil, file[:len(file)/2], flipped, good[allFiles[(i+1)%4]], good[allFiles[(i+2)%4]]} {
			existing := maps.Clone(good)
			existing[name] = bad
			assert.Equal(t, []string{name}, changed(existing, build(t, pair, password, existing)))
		}
	}
}

func TestAFileThatIsSlowToOpenIsRebuilt(t *testing.T) {
	t.Parallel()
	pair := pkitest.Root(t, "root", always).Issue(t, always, "example.com")
	slow, err := pkcs12.Modern2023.WithIterations(100_001).Encode(pair.Key, pair.Chain[0], pair.Chain[1:], password)
	require.NoError(t, err)
	assert.NotEqual(t, slow, build(t, pair, password, map[string][]byte{"keystore.p12": slow})["keystore.p12"])
}

func TestSaltsAreRandom(t *testing.T) {
	t.Parallel()
	pair := pkitest.Root(t, "root", always).Issue(t, always, "example.com")
	assert.Subset(t, changed(build(t, pair, password, nil), build(t, pair, password, nil)), keystores)
}

func TestOnlyTheFormatsAskedForAreReturned(t *testing.T) {
	t.Parallel()
	pair := pkitest.Root(t, "root", always).Issue(t, always, "example.com")
	existing := build(t, pair, password, nil)
	existing["tls.crt"] = []byte("other data")

	files, err := keystore.Files([]keystore.Format{keystore.JKS}, pair, password, existing)
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"keystore.jks": existing["keystore.jks"], "truststore.jks": existing["truststore.jks"]}, files)

	files, err = keystore.Files(nil, pair, "", existing)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestBadArgumentsAreRefused(t *testing.T) {
	t.Parallel()
	pair := pkitest.Root(t, "root", always).Issue(t, always, "example.com")
	for _, bad := range []pki.Pair{{}, {Key: pair.Key}, {Key: pkitest.Key(t), Chain: pair.Chain}} {
		_, err := keystore.Files(both, bad, password, nil)
		assert.ErrorIs(t, err, errors.NotValid)
	}
	_, err := keystore.Files([]keystore.Format{"bks"}, pair, password, nil)
	assert.ErrorIs(t, err, errors.NotValid)
	_, err = keystore.Files(both, pair, "pässwörd", nil)
	assert.ErrorIs(t, err, errors.NotValid)
}

// keytool runs Java's keytool on a file. The password goes by file, since the
// locale decides how arguments are decoded.
func keytool(t *testing.T, file []byte, password string, args ...string) (string, error) {
	t.Helper()
	binary := tooltest.Find(t, "keytool", "install a Java runtime")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "store"), file, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o600))
	cmd := exec.CommandContext(t.Context(), binary, append(args, "-keystore", "store", "-storepass:file", "password",
		"-J-Dfile.encoding=UTF-8", "-J-Duser.language=en", "-J-XX:TieredStopAtLevel=1")...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestKeytoolOpensEveryFile(t *testing.T) {
	t.Parallel()
	ca := pkitest.Root(t, "root", always).Intermediate(t, "intermediate", always)
	for _, keyType := range []pki.KeyType{pki.RSA2048, pki.ECDSAP256} {
		t.Run(string(keyType), func(t *testing.T) {
			t.Parallel()
			pair := issue(t, ca, keyType)
			files := build(t, pair, password, nil)
			for name, file := range files {
				want := pair.Chain
				if strings.HasPrefix(name, "trust") {
					want = want[2:]
				}
				listing, err := keytool(t, file, password, "-list", "-rfc")
				require.NoError(t, err, listing)
				got, err := pki.ParseCertificates(listing)
				require.NoError(t, err)
				assert.True(t, want.Equal(got), "%s: %s", name, listing)
			}
			// Listing does not decrypt the key; signing a request does.
			for name, alias := range map[string]string{"keystore.jks": "certificate", "keystore.p12": "1"} {
				output, err := keytool(t, files[name], password, "-certreq", "-alias", alias)
				require.NoError(t, err, output)
				request, err := pki.ParseRequest(output)
				require.NoError(t, err)
				assert.NoError(t, request.CheckSignature())
				assert.True(t, pki.SameKey(pair.Key.Public(), request.PublicKey))
			}
		})
	}
}

func TestKeytoolRefusesAnotherPassword(t *testing.T) {
	t.Parallel()
	files := build(t, pkitest.Root(t, "root", always).Issue(t, always, "example.com"), password, nil)
	for _, name := range keystores {
		output, err := keytool(t, files[name], "another one", "-list")
		assert.Error(t, err)
		assert.Contains(t, output, "password was incorrect")
	}
}

func FuzzExistingFile(f *testing.F) {
	pair := pkitest.Root(f, "root", always).Issue(f, always, "example.com")
	good := build(f, pair, password, nil)
	for i, name := range allFiles {
		f.Add(uint8(i), good[name])
	}
	f.Fuzz(func(t *testing.T, which uint8, file []byte) {
		name := allFiles[int(which)%len(allFiles)]
		existing := maps.Clone(good)
		existing[name] = file
		files := build(t, pair, password, existing)
		require.Subset(t, []string{name}, changed(good, files))
		require.Empty(t, changed(files, build(t, pair, password, files)))
	})
}
