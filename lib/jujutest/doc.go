// Package jujutest is a local Juju for testing charms. It is strict where Juju
// is: writes are buffered until the hook succeeds, a follower is refused what a
// follower is refused, and hooks come in Juju's order.
//
// # One hook
//
// [Charm.Run] takes a [State] and an [Event] and returns the state that results.
// [Charm.Check] tries a charm for two faults that are easy to write and hard to
// notice: a hook that is not idempotent, and a crash when a relation is removed.
//
// # A whole model
//
// A [Controller] holds models, in which a test deploys and relates applications
// as an operator would. Those operations run no hook. They change what is true,
// and each unit then has hooks ready until it has been told: run them all with
// [Controller.Settle], or one at a time with [Unit.Step]. The clock is
// simulated, and moves only through [Controller.Advance], [Controller.RunFor]
// or a charm's Sleep.
//
// Any hook can be given a [Fault], and leaves a [Record].
//
// # Any charm
//
// [NewCharm] runs a Go function in process. [OpenCharm] runs a directory or a
// .charm archive, in any language, through its dispatch file and real hook-tool
// executables. Both kinds can share a model.
//
// A [ContainerState] stands in for a container's Pebble, and package kubetest
// for Kubernetes. Errors for what Juju refuses match NotFound, NotValid or
// AlreadyExists of github.com/juju/errors.
package jujutest
