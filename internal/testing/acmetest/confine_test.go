package acmetest

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAClientOfTheRelayIsNotRedirected(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "shop.example/token", r.Host+r.URL.Path)
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	}))
	defer gateway.Close()
	relay := httptest.NewServer(challengeRelay(gateway.Listener.Addr().(*net.TCPAddr).Port, log.Default()))
	defer relay.Close()

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, relay.URL+"/token", nil)
	require.NoError(t, err)
	request.Host = "shop.example"
	response, err := relay.Client().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusFound, response.StatusCode)
}

func TestOnlyOrdersForNamesAndTheOwnAddressReachTheCA(t *testing.T) {
	t.Parallel()
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	for value, passes := range map[string]bool{"shop.example": true, "127.0.0.1": true, "192.0.2.1": false, "2001:db8::1": false} {
		payload := fmt.Appendf(nil, `{"identifiers": [{"value": "www.example"}, {"value": %q}]}`, value)
		order := fmt.Sprintf(`{"payload": %q}`, base64.RawURLEncoding.EncodeToString(payload))
		answer := httptest.NewRecorder()
		refuseOtherAddresses(echo).ServeHTTP(answer, httptest.NewRequest(http.MethodPost, NewOrderPath, strings.NewReader(order)))
		if passes {
			assert.Equal(t, order, answer.Body.String())
		} else {
			assert.Regexp(t, "malformed.*so not "+value, answer.Body.String())
		}
	}
}
