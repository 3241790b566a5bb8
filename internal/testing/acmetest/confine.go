package acmetest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"

	"github.com/letsencrypt/pebble/v2/acme"
)

// Pebble's validator cannot be given a dialer, and would connect to wherever a
// redirect or an ordered IP address points. This file keeps both from it.

// ownAddress is what every name resolves to.
const ownAddress = "127.0.0.1"

// challengeRelay passes the validator's requests on to a loopback port, and takes
// the target out of any redirect.
func challengeRelay(port int, logger *log.Logger) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", net.JoinHostPort(ownAddress, strconv.Itoa(port))
		},
		ModifyResponse: func(r *http.Response) error {
			r.Header.Del("Location")
			return nil
		},
		Transport: &http.Transport{DisableKeepAlives: true},
		ErrorLog:  logger,
	}
}

// refuseOtherAddresses refuses an order for any IP address but ownAddress.
func refuseOtherAddresses(ca http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != NewOrderPath {
			ca.ServeHTTP(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = checkOrder(body)
		}
		if err != nil {
			problem := acme.MalformedProblem(err.Error())
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(problem.HTTPStatus)
			_ = json.NewEncoder(w).Encode(problem) // It fails only if the client has gone.
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		ca.ServeHTTP(w, r)
	})
}

// checkOrder reads the payload of a signed order. Pebble checks the signature.
func checkOrder(body []byte) error {
	var signed struct{ Payload string }
	if err := json.Unmarshal(body, &signed); err != nil {
		return err
	}
	payload, err := base64.RawURLEncoding.DecodeString(signed.Payload)
	if err != nil {
		return err
	}
	var order struct{ Identifiers []acme.Identifier }
	if err := json.Unmarshal(payload, &order); err != nil {
		return err
	}
	for _, id := range order.Identifiers {
		if net.ParseIP(id.Value) != nil && id.Value != ownAddress {
			return fmt.Errorf("this test CA certifies no IP address but %s, so not %s", ownAddress, id.Value)
		}
	}
	return nil
}
