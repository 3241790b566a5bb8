// Package ingress implements both sides of the ingress interface, over which
// an application asks a gateway to send it HTTP requests.
//
// Two unrelated protocols share that name. In Kubeflow's the requirer chooses
// a path prefix and gets no answer. In Traefik's (ingress-per-app) the prefix
// is "/<model>-<application>" and the provider answers with a URL. A
// [Provider] serves two versions of each on one endpoint, telling them apart
// by their data, and a [Requirer] can speak either.
//
// Call the methods in every hook, on every unit. They leave to the leader what
// is the leader's, and write only what changed.
package ingress
