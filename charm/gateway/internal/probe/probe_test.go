package probe

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAVisitEndsWithItsContextAndSaysWhatItDidNotReach(t *testing.T) {
	t.Parallel()
	ctx, timeUp := context.WithCancel(t.Context())
	defer timeUp()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hangs" {
			timeUp()
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	address := server.Listener.Addr().String()

	report := Visit(ctx, []Target{{Host: "a.example", HTTP: address, Paths: []string{"/sound", "/hangs", "/later"}}}, time.Now())[0]
	assert.Equal(t, "/sound answers 200 OK", report.HTTP)
	assert.Equal(t, "HTTP /hangs, HTTP /later", report.NotReached)
	assert.Equal(t, []string{"time ran out before it answered for HTTP /hangs, HTTP /later"}, report.Problems)

	var queued []Target
	for i := range 2 * concurrency {
		queued = append(queued, Target{Host: fmt.Sprintf("%d.example", i), HTTP: address, HTTPS: address, Redirects: true})
	}
	for i, report := range Visit(ctx, queued, time.Now()) {
		assert.Equal(t, queued[i].Host, report.Host)
		assert.Equal(t, []string{"time ran out before it answered for HTTPS, HTTP /"}, report.Problems, "no verdict is given on what was not tried")
	}
}
