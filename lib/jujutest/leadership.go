package jujutest

import "context"

// Elect moves leadership to u as Juju could: not before the present leader's
// running hook has been committed, since that hook was promised its lease. It
// waits for that, so it must not be called from a [Fault] in that hook.
func (a *Application) Elect(ctx context.Context, u *Unit) error {
	for {
		leader := a.Leader()
		if leader == nil || leader == u {
			return a.SetLeader(u)
		}
		select {
		case leader.busy <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if a.Leader() == leader {
			err := a.SetLeader(u)
			<-leader.busy
			return err
		}
		<-leader.busy
	}
}
