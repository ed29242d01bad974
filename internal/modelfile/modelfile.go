// Package modelfile defines the file format of a saved model: a JSON envelope that names its format,
// version and kind, and the schema of each version. A released schema never changes; a later
// version adds new types and a migration.
package modelfile

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
)

// Version is the version that Write writes. Every earlier one must stay readable.
const Version = 2

const formatName = "varfit-model"

// Kind is the type of model that a file holds.
type Kind string

// The kinds of model.
const (
	KindVAR        Kind = "var"
	KindRegression Kind = "regression"
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Kind    Kind   `json:"kind"`
}

type envelope struct {
	header
	Model any `json:"model"`
}

// KindError reports a valid file that holds another kind of model.
type KindError struct{ Found, Expected Kind }

func (e *KindError) Error() string {
	return fmt.Sprintf("the file holds a %s model, and a %s model is needed", e.Found, e.Expected)
}

// Write writes schema, a value of the current version's type for the kind.
func Write(w io.Writer, kind Kind, schema any) error {
	file := envelope{header{formatName, Version, kind}, schema}
	if err := json.MarshalWrite(w, file, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// Read decodes a model of the given kind into the schema of the file's version, and returns that
// version. schemas holds one pointer for each version, from 1 to Version.
func Read(r io.Reader, kind Kind, schemas ...any) (version int, err error) {
	text, err := readAll(r)
	if err != nil {
		return 0, err
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	found, err := readHeader(text)
	switch {
	case err != nil:
		return 0, describeDecodingError(err)
	case found.Format != formatName:
		return 0, errors.New("not a varfit model file")
	case found.Version > Version:
		return 0, fmt.Errorf("the model file has version %d, and this varfit reads up to %d; upgrade it", found.Version, Version)
	case found.Kind != kind:
		return 0, &KindError{found.Kind, kind}
	case found.Version < 1:
		return 0, WrapCorrupt(errors.New("its version is missing"))
	}
	if err := json.Unmarshal(text, &envelope{Model: schemas[found.Version-1]}); err != nil {
		return 0, describeDecodingError(err)
	}
	if hasNull(text) {
		return 0, WrapCorrupt(errors.New("a value is null"))
	}
	return found.Version, nil
}

// readAll is io.ReadAll, with a single allocation for a regular file.
func readAll(r io.Reader) ([]byte, error) {
	var text bytes.Buffer
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() < math.MaxInt32-bytes.MinRead {
			text.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	_, err := text.ReadFrom(r)
	return text.Bytes(), err
}

// WrapCorrupt returns err as the reason that a model file is corrupt, or nil if err is nil.
func WrapCorrupt(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the model file is corrupt: %w", err)
}

// readHeader decodes the top-level members of text until the header is complete. Write puts the
// header first, so the model is normally parsed only once.
func readHeader(text []byte) (found header, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() != '{' {
		return found, err
	}
	pending := map[string]any{"format": &found.Format, "version": &found.Version, "kind": &found.Kind}
	for len(pending) > 0 && decoder.PeekKind() != '}' {
		if token, err = decoder.ReadToken(); err != nil {
			return found, err
		}
		name := token.String()
		if field, ok := pending[name]; ok {
			delete(pending, name)
			err = json.UnmarshalDecode(decoder, field)
		} else {
			err = decoder.SkipValue()
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

func describeDecodingError(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not a model file, or a corrupt one: at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("not a model file: it is empty")
	}
	return WrapCorrupt(err)
}

// hasNull reports whether valid JSON holds a null, which decoding would silently convert to zero.
// Write never emits one.
func hasNull(text []byte) bool {
	if !bytes.Contains(text, []byte("null")) {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == 'n' {
			return err == nil
		}
	}
}
