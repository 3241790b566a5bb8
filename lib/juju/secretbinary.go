package juju

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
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
