package juju

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
)

// readSecret calls secret-get through ask. JSON cannot carry a binary file, such
// as an operator gives with KEY#file=PATH, so a value that came mangled is read
// again in base64. Juju takes a key only after an id, and not after a label.
func (h *Hook) readSecret(ctx context.Context, ask func(context.Context, string, ...string) answer, ref SecretRef, flags ...string) (SecretContent, error) {
	args := slices.Concat(flags, ref.args())
	content, err := h.secretContent(ctx, ref, ask(ctx, "secret-get", args...))
	if _, byID := ref.(SecretID); err != nil || !byID {
		return content, err
	}
	for _, key := range slices.Sorted(maps.Keys(content)) {
		if !strings.ContainsRune(content[key], utf8.RuneError) {
			continue
		}
		value, err := decode[[]byte](ask(ctx, "secret-get", append(slices.Clip(args), key+"#base64")...), "secret "+ref.String())
		if err != nil {
			return nil, err
		}
		content[key] = string(value)
	}
	return content, nil
}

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
		switch _, infoErr := h.SecretInfo(ctx, ref); {
		case errors.Is(infoErr, errors.NotFound):
			return nil, err
		case infoErr != nil:
			return nil, infoErr
		}
	}
	return nil, &readError{fmt.Errorf("cannot read secret %s: %w (%s)", ref, ErrSecretLost, refusal.Message)}
}
