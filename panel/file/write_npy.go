package file

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"gonum.org/v1/gonum/mat"
)

const npyMagic = "\x93NUMPY"

// WriteNPY writes m as a NumPy array of float64.
func WriteNPY(w io.Writer, m *mat.Dense) error {
	rows, columns := m.Dims()
	if err := WriteNPYHeader(w, rows, columns); err != nil {
		return err
	}
	return WriteNPYRows(w, m)
}

// WriteNPYHeader starts an array that is too large to hold. Calls of WriteNPYRows must then add
// exactly that many rows.
func WriteNPYHeader(w io.Writer, rows, columns int) error {
	const prefix, alignment = len(npyMagic) + 4, 64
	shape := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d), }", nativeFloat64(), rows, columns)
	shape += strings.Repeat(" ", alignment-1-(prefix+len(shape))%alignment) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(shape)))
	_, err := w.Write(append(header, shape...))
	return err
}

// WriteNPYRows adds the rows of block to an array that WriteNPYHeader started.
func WriteNPYRows(w io.Writer, block *mat.Dense) error {
	raw := block.RawMatrix()
	if raw.Stride == raw.Cols {
		_, err := w.Write(bytesOf(raw.Data[:raw.Rows*raw.Cols]))
		return err
	}
	out := bufio.NewWriter(w)
	for i := range raw.Rows {
		if _, err := out.Write(bytesOf(block.RawRowView(i))); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (t Table) writeNPY(w io.Writer) error {
	t.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.kind == textColumn })
	if len(t.Columns) == 0 {
		return errors.New("a .npy file holds only numbers, and this table has none")
	}
	if err := WriteNPYHeader(w, t.Rows(), len(t.Columns)); err != nil {
		return err
	}
	return t.writeRows(w, func(b []byte, row int) []byte {
		for j := range t.Columns {
			b = append(b, bytesOf([]float64{t.Columns[j].number(row)})...)
		}
		return b
	})
}

// nativeFloat64 returns NumPy's name for a float64 as this machine stores it.
func nativeFloat64() string {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return "<f8"
	}
	return ">f8"
}

// bytesOf returns the memory of values.
func bytesOf(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
