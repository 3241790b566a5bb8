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
// # Releases
//
// [Options.JujuVersion] brings that release's limits and faults, as read from
// Juju's source and release notes:
//
//   - A secret's value holds 5 KiB after base64 on 3.4.0, and 8 KiB before 3.6.9.
//   - Before 3.6, unchanged content makes a new revision.
//   - Before 3.6.11, removing revision 1 also removes 10 to 19, and removing a
//     revision twice fails.
//   - On 3.x a failed commit leaves the secrets that it was to remove without
//     content, and a unit's secrets go as soon as it begins to leave.
//   - 4.0 has no leader settings, words its refusals differently, and refuses
//     action parameters that are not declared.
//   - 4.0 up to 4.0.11 fails a hook that leaves the unit's state empty.
//   - 4.0.11 to 4.0.13 cannot create a secret.
//   - From 4.0.12 a commit is all or nothing.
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
