package modelfile

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Floats is a list of numbers that is saved compactly: as base64 of little-endian float64s.
type Floats []float64

// MarshalText implements encoding.TextMarshaler.
func (f Floats) MarshalText() ([]byte, error) {
	raw, err := binary.Append(nil, binary.LittleEndian, []float64(f))
	return base64.StdEncoding.AppendEncode(nil, raw), err
}

// UnmarshalText implements encoding.TextUnmarshaler. It rejects numbers that are not finite.
func (f *Floats) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*f = make(Floats, len(raw)/8)
	byteCount, err := binary.Decode(raw, binary.LittleEndian, []float64(*f))
	if err != nil || byteCount != len(raw) || slices.ContainsFunc(*f, isNonFinite) {
		return errors.New("a packed list of numbers is truncated or not finite")
	}
	return nil
}

func isNonFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
