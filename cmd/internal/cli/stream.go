package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// replaceControl maps a control character, which a terminal would execute, to a space. Newlines and tabs stay.
func replaceControl(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return ' '
	}
	return r
}

// printableWriter writes messages without their control characters. Each call must hold whole runes.
type printableWriter struct{ destination io.Writer }

func (w printableWriter) Write(text []byte) (int, error) {
	if _, err := w.destination.Write(bytes.Map(replaceControl, text)); err != nil {
		return 0, err
	}
	return len(text), nil
}

// contextWriter fails once its context has ended.
type contextWriter struct {
	ctx         context.Context
	destination io.Writer
}

func (w contextWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.destination.Write(data)
}

// writeGuarded has write write a result to destination until ctx ends. A terminal gets no control
// characters; a file or pipe gets the exact bytes.
func writeGuarded(ctx context.Context, destination io.Writer, write func(io.Writer) error) error {
	if !isTerminal(destination) {
		return write(contextWriter{ctx, destination})
	}
	filter := transform.NewWriter(destination, runes.Map(replaceControl))
	return errors.Join(write(contextWriter{ctx, filter}), filter.Close())
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
