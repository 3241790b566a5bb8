package juju

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/juju/errors"
)

// ErrSecretLost matches the error for a secret that exists, and still holds its
// label, but whose content Juju cannot find. Juju 3 leaves one behind when a
// commit fails, or when it prunes the wrong revision. It does not match NotFound.
const ErrSecretLost = errors.ConstError("Juju has lost the secret's content")

// lostContent is what the controller says of a missing revision, and the
// Kubernetes back end of its missing content.
var lostContent = regexp.MustCompile(`secret revision "[^"]*" not found|secret "[0-9a-z]{20}-[0-9]+" not found`)

// secretContent decodes an answer of secret-get, which says "not found" both of
// a secret that does not exist and of one whose content is lost.
func (h *Hook) secretContent(ctx context.Context, ref SecretRef, a answer) (SecretContent, error) {
	content, err := decode[SecretContent](a, "secret "+ref.String())
	refusal, refused := errors.AsType[*ToolError](err)
	if !refused || !errors.Is(err, errors.NotFound) {
		return content, err
	}
	label, byLabel := ref.(SecretLabel)
	if byLabel && strings.Contains(refusal.Message, strconv.Quote(string(label))) {
		return nil, err // the label led to no secret
	}
	if !lostContent.MatchString(refusal.Message) {
		if _, infoErr := h.SecretInfo(ctx, ref); errors.Is(infoErr, errors.NotFound) {
			return nil, err
		} else if infoErr != nil {
			return nil, infoErr
		}
	}
	return nil, &readError{fmt.Errorf("cannot read secret %s: %w (%s)", ref, ErrSecretLost, refusal.Message)}
}
