package juju

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func shell(script string) Call { return Call{Tool: "sh", Args: []string{"-c", script}} }

func TestAToolThatHangsIsGivenUpOn(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := unitAgent{}.Call(ctx, shell("exec sleep 600"))
	assert.EqualError(t, err, "sh did not answer: context deadline exceeded")
	assert.ErrorIs(t, unitAgent{}.Sleep(ctx, time.Hour), context.DeadlineExceeded)
}

func TestAToolThatDiesInSilenceStillGivesAReason(t *testing.T) {
	t.Parallel()
	_, err := unitAgent{}.Call(t.Context(), shell("exit 3"))
	assert.Equal(t, &ToolError{Tool: "sh", Code: 3, Message: "exit status 3"}, err)
}
