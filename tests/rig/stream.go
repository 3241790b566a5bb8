package rig

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// Stream requests one HTTPS page up to 20 times a second, each time with a new
// handshake, and remembers the first request that fails.
type Stream struct {
	stop func()

	mu                 sync.Mutex
	requests, failures int
	firstFailure       error
	certificates       map[string]bool
}

// Stream starts requests for a URL, whose page must always be want. It returns
// after the first, so that one has seen the certificate of the moment.
func (s Site) Stream(url string, caPEM []byte, want string) *Stream {
	stream := &Stream{certificates: map[string]bool{}}
	request := func() {
		// Stopping must not cut a request short, which would count as a failure.
		page, err := s.fetchWanted(context.Background(), url, caPEM, want)
		stream.record(page, err)
	}
	request()

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			request()
		}
	})
	stream.stop = func() { cancel(); running.Wait() }
	return stream
}

func (s *Stream) record(page Page, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if err == nil {
		s.certificates[string(page.Certificate.Raw)] = true
		return
	}
	s.failures++
	if s.firstFailure == nil {
		s.firstFailure = fmt.Errorf("at %s, after %d certificates: %w", time.Now().Format(time.StampMilli), len(s.certificates), err)
	}
}

// Stop waits for the request under way, and makes no more. It may be called again.
func (s *Stream) Stop() { s.stop() }

// Requests counts the requests that have ended.
func (s *Stream) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Certificates counts the distinct certificates that the page has been served with.
func (s *Stream) Certificates() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.certificates)
}

// Err describes the first failed request, or is nil.
func (s *Stream) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failures == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d requests failed, the first %w", s.failures, s.requests, s.firstFailure)
}

// AwaitRequests waits until n requests have ended. It fails if any has failed.
func (s *Stream) AwaitRequests(ctx context.Context, n int) error {
	return s.await(ctx, "requests", s.Requests, n)
}

// AwaitCertificates waits until the page has been served with n certificates. It
// fails if any request has failed.
func (s *Stream) AwaitCertificates(ctx context.Context, n int) error {
	return s.await(ctx, "certificates", s.Certificates, n)
}

func (s *Stream) await(ctx context.Context, what string, count func() int, n int) error {
	err := Eventually(ctx, func(context.Context) error {
		if got := count(); got < n && s.Err() == nil {
			return fmt.Errorf("the stream has seen %d %s, want %d", got, what, n)
		}
		return nil
	})
	return cmp.Or(s.Err(), err)
}
