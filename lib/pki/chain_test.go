package pki_test

import (
	"crypto/x509"
	"flag"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gateway-tls/gateway-tls/internal/testing/pkitest"
	"github.com/gateway-tls/gateway-tls/lib/pki"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may choose another
		panic(err)
	}
	m.Run()
}

func TestBuildChainPicksTheLongestLivedPathInAnyOrder(t *testing.T) {
	t.Parallel()
	oldRoot := pkitest.Root(t, "old root", pkitest.From(start(), 30*day))
	root := pkitest.Root(t, "root", pkitest.From(start(), 900*day))
	want := root.Intermediate(t, "upper", always).Intermediate(t, "lower", always).Issue(t, pkitest.From(start(), 10*day), "a.test").Chain
	pool := slices.Concat(want, want,
		oldRoot.Certify(t, pkitest.CATemplate("root"), root.Key.Public(), always),
		root.Certify(t, pkitest.CATemplate("old root"), oldRoot.Key.Public(), pkitest.From(start(), 30*day)),
		pkitest.Root(t, "lower", always).Chain)

	rapid.Check(t, func(t *rapid.T) {
		got, err := pki.BuildChain(want.Leaf(), rapid.Permutation(pool).Draw(t, "pool"))
		require.NoError(t, err)
		require.Equal(t, want.PEM(), got.PEM())
	})
}

func TestBuildChainStopsWhereTheIssuersDo(t *testing.T) {
	t.Parallel()
	full := pkitest.Root(t, "root", always).Intermediate(t, "issuing", always).Issue(t, always, "a.test").Chain
	got, err := pki.BuildChain(full.Leaf(), full[1:2])
	require.NoError(t, err)
	assert.True(t, got.Equal(full[:2]))

	got, err = pki.BuildChain(full.Top(), full)
	require.NoError(t, err)
	assert.True(t, got.Equal(full[2:]))
}

func TestBuildChainRefuses(t *testing.T) {
	t.Parallel()
	root := pkitest.Root(t, "root", always)

	underLeaf := pkitest.CA{Pair: root.Issue(t, always, "a.test")}.Issue(t, always, "b.test").Chain
	_, err := pki.BuildChain(underLeaf.Leaf(), underLeaf)
	require.ErrorContains(t, err, `"a.test", which is not a CA`)

	deep := root
	for i := range pki.MaxChainLength {
		deep = deep.Intermediate(t, strconv.Itoa(i), always)
	}
	_, err = pki.BuildChain(deep.Chain[1], deep.Chain)
	require.NoError(t, err)
	_, err = pki.BuildChain(deep.Chain[0], deep.Chain)
	require.ErrorContains(t, err, "longer than 10")

	var namesakes []*x509.Certificate
	for range 201 {
		namesakes = append(namesakes, pkitest.Root(t, "root", always).Chain...)
	}
	_, err = pki.BuildChain(underLeaf[1], namesakes)
	require.ErrorContains(t, err, "too many certificates")
}

func TestValidityIsThatOfTheWholeChain(t *testing.T) {
	t.Parallel()
	chain := pkitest.Root(t, "root", pkitest.From(start(), 5*day)).Issue(t, pkitest.From(start().Add(day), 90*day), "a.test").Chain
	notBefore, notAfter := chain.Validity()
	assert.Equal(t, start().Add(day), notBefore)
	assert.Equal(t, start().Add(5*day), notAfter)
}
