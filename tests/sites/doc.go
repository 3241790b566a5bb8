// Package sites tests a gateway with many hosts through a real Traefik. The charm
// runs inside the tests, against a real API server.
package sites
