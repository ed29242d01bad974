package varfit

import (
	"bytes"
	"fmt"
	"io"

	"github.com/varfit/varfit/internal/modelfile"
)

// Save writes the model as JSON, from which Load reads it back exactly. The file holds what
// forecasting needs, and no full copy of the data.
func (m *Model) Save(w io.Writer) error {
	if err := m.Check(); err != nil {
		return fmt.Errorf("the model is inconsistent: %w", err)
	}
	return modelfile.Write(w, modelfile.KindVAR, encodeModel(m))
}

// Load reads a model that Save wrote, in this or any earlier release. It fails on any other or corrupt file.
func Load(r io.Reader) (*Model, error) {
	var v1 modelV1
	var current modelV2
	version, err := modelfile.Read(r, modelfile.KindVAR, &v1, &current)
	if err != nil {
		return nil, err
	}
	if version == 1 {
		current = v1.migrate()
	}
	m, err := decodeModel(current)
	if err == nil {
		err = m.Check()
	}
	if err != nil {
		return nil, modelfile.WrapCorrupt(err)
	}
	return m, nil
}

// MarshalJSON returns the model file.
func (m *Model) MarshalJSON() ([]byte, error) {
	var file bytes.Buffer
	err := m.Save(&file)
	return file.Bytes(), err
}

// UnmarshalJSON reads a model file.
func (m *Model) UnmarshalJSON(file []byte) error {
	loaded, err := Load(bytes.NewReader(file))
	if err == nil {
		*m = *loaded
	}
	return err
}
