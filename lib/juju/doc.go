// Package juju is for writing Juju charms in Go.
//
// A charm is one function. Juju starts the binary once for each event, and the
// function brings the world in line with what it finds, whichever event woke
// it:
//
//	func main() {
//		juju.Main(func(ctx context.Context, h *juju.Hook) error {
//			var config struct {
//				Name string `json:"name"`
//			}
//			if err := h.Config(ctx, &config); err != nil {
//				return err
//			}
//			if config.Name == "" {
//				return juju.Blocked("set the name option")
//			}
//			h.Report(juju.Active("hello, %s", config.Name))
//			return nil
//		})
//	}
//
// The [Hook] reads each fact from Juju at most once and writes only what
// changed, so such a function is cheap to run again. [Hook.Event] is there for
// the few cases that need it.
//
// # Errors
//
// A unit whose hook fails runs no other hook until that one passes, so little
// should fail. What the function returns decides:
//
//   - nil: the hook succeeds with the most severe status reported.
//   - a [Status], or an error that wraps one: the same, with that status
//     reported too.
//   - an error from reading Juju: the hook succeeds as waiting and the charm
//     is woken to try again. A failed read never means "absent".
//   - anything else, such as a write that Juju refused: the hook fails, Juju
//     discards its writes and runs it again.
//
// Errors match NotFound, Forbidden and NotValid of github.com/juju/errors.
//
// A name that the charm's files do not declare, and an action that the charm
// ignores, are logged as errors and fail its tests; see [Hook.Expect].
//
// # Relations
//
// A relation that is breaking, or that the controller has already dropped, is
// not in [Hook.Relations], and there is no other way to reach one. Before
// deleting something that belongs to an absent relation ask
// [Hook.RelationEnded], because a relation is also absent for a unit that is
// leaving or has not been told of it yet.
//
// A provider with many relations can use a [Scope], so that a relation's own
// hook reads no other.
//
// # Commits
//
// Juju commits after the process exits, and not atomically: secret removals,
// creations and updates one by one, then relation data, unit state and ports
// together. Status, logs and anything outside Juju take effect at once.
package juju
