package rig

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStreamRemembersOneWrongPage(t *testing.T) {
	t.Parallel()
	var fail atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if fail.Load() {
			fail.Store(false)
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, "hello")
	}))
	defer server.Close()
	site := Site{Host: "example.com", Address: Loopback, HTTPSPort: server.Listener.Addr().(*net.TCPAddr).Port}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	stream := site.Stream(site.HTTPS("/"), ca, "200 hello")
	defer stream.Stop()
	assert.Equal(t, 1, stream.Certificates())
	require.NoError(t, stream.AwaitRequests(t.Context(), 3))

	fail.Store(true)
	assert.ErrorContains(t, stream.AwaitCertificates(t.Context(), 2), `answers "502 hello"`)
	stream.Stop()
	assert.ErrorContains(t, stream.Err(), "1 of ")
}
