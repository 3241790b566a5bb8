// Package acme tests tls-issuer's ACME back end with gateway-tls, through a real
// Traefik and against Pebble, the test CA of Let's Encrypt. All are on loopback.
package acme
