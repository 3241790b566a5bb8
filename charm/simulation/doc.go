// Package simulation holds the model-based test of gateway-tls and tls-issuer.
//
// It draws random histories of operator actions, typos, leader changes,
// interleaved units, wrong answers, API faults, refused objects, finalizers,
// restores, killed hooks and half-failed commits, and runs them in process on a
// simulated clock. It knows nothing of the charms' insides: a model of the proxy
// turns the cluster's objects into what a client would get. Safety is checked
// after every Kubernetes write and every hook; once the faults stop, so is
// recovery.
//
// A history depends on its seed alone. To run one again:
//
//	go test ./charm/simulation -run TestHistories -seeds=17-17
package simulation
