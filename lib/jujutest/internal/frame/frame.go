// Package frame carries a list of strings between a hook tool and its agent.
// Every tool call pays for this package's imports, so it has almost none.
package frame

import (
	"errors"
	"io"
)

// maxSize is well above the largest databag.
const maxSize = 64 << 20

// The fields of a request. The tool's arguments start at Args.
const (
	Context = iota
	Parent
	Dir
	Stdin
	Tool
	Args
)

// The fields of a reply, and their number. Code is one byte.
const (
	Code = iota
	Stdout
	Stderr
	ReplyLen
)

// Write sends fields as one message.
func Write(w io.Writer, fields ...string) error {
	size := 0
	for _, field := range fields {
		size += 4 + len(field)
	}
	message := appendSize(make([]byte, 0, 4+size), size)
	for _, field := range fields {
		message = append(appendSize(message, len(field)), field...)
	}
	_, err := w.Write(message)
	return err
}

// Read receives one message.
func Read(r io.Reader) ([]string, error) {
	head := make([]byte, 4)
	if _, err := io.ReadFull(r, head); err != nil {
		return nil, err
	}
	if sizeOf(head) > maxSize {
		return nil, errors.New("message too large")
	}
	body := make([]byte, sizeOf(head))
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, err
	}
	var fields []string
	for len(body) > 0 {
		if len(body) < 4 || sizeOf(body) > uint64(len(body)-4) {
			return nil, io.ErrUnexpectedEOF
		}
		end := 4 + sizeOf(body)
		fields, body = append(fields, string(body[4:end])), body[end:]
	}
	return fields, nil
}

func appendSize(b []byte, n int) []byte {
	return append(b, byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
}

func sizeOf(b []byte) uint64 {
	return uint64(b[0])<<24 | uint64(b[1])<<16 | uint64(b[2])<<8 | uint64(b[3])
}
