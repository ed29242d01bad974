package file

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/panel"
)

// npyHeader describes a NumPy array: one run of rows × series, or several.
type npyHeader struct {
	dtype              string // such as <f8
	fortran            bool
	runs, rows, series int
	size               int   // of a value, in bytes
	start              int64 // of the values
}

var errNPYHeader = errors.New("its .npy header is corrupt")

// parseNPYHeader checks the header against the size of the file, so that it cannot ask for memory that
// the file does not back.
func parseNPYHeader(src source) (h npyHeader, err error) {
	text := readPrefix(src, 1<<12)
	if len(text) < 12 {
		return h, errNPYHeader
	}
	if h.start = 10 + int64(binary.LittleEndian.Uint16([]byte(text[8:]))); text[6] > 1 {
		h.start = 12 + int64(binary.LittleEndian.Uint32([]byte(text[8:])))
	}
	entry := func(key, value string) string {
		match := regexp.MustCompile(key + `['"]\s*:\s*` + value).FindStringSubmatch(text[:min(h.start, int64(len(text)))])
		if match == nil {
			err = errNPYHeader
			return ""
		}
		return match[1]
	}
	h.dtype, h.fortran = entry("descr", `['"]?([^'"]+)`), entry("fortran_order", "(True|False)") == "True"
	shape := strings.FieldsFunc(entry("shape", `\(([\dL, ]*)\)`), func(r rune) bool { return r < '0' || r > '9' })
	if err != nil {
		return h, err
	}
	if h.getDecoder() == nil {
		return h, fmt.Errorf("it holds values of type %q; save real numbers or integers", shortenText(h.dtype))
	}
	h.size = int(h.dtype[2] - '0')
	if len(shape) < 1 || len(shape) > 3 {
		return h, fmt.Errorf("it has %d dimensions; save rows × series, or runs × rows × series", len(shape))
	}
	h.runs, h.series = 1, 1
	values := 1.0
	for k, target := range [][]*int{{&h.rows}, {&h.rows, &h.series}, {&h.runs, &h.rows, &h.series}}[len(shape)-1] {
		*target, _ = strconv.Atoi(shape[k]) // the greatest int if it is out of range
		values *= float64(*target)
	}
	if values == 0 {
		return h, errEmpty
	}
	if values*float64(h.size) > float64(src.Size()-h.start) {
		return h, fmt.Errorf("its header declares a shape of (%s), which needs %s, but the file has only %s",
			strings.Join(shape, ", "), limit.Size(values*float64(h.size)), limit.Size(float64(src.Size())))
	}
	return h, limit.Check(8*values, "the array")
}

// getDecoder returns the function that reads one value, or nil if the type is not a real number.
func (h npyHeader) getDecoder() func(b []byte) float64 {
	var order binary.ByteOrder = binary.LittleEndian
	if strings.HasPrefix(h.dtype, ">") {
		order = binary.BigEndian
	}
	return map[string]func(b []byte) float64{
		"f8": func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) },
		"f4": func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) },
		"f2": func(b []byte) float64 { return decodeHalfFloat(order.Uint16(b)) },
		"i8": func(b []byte) float64 { return float64(int64(order.Uint64(b))) },
		"i4": func(b []byte) float64 { return float64(int32(order.Uint32(b))) },
		"i2": func(b []byte) float64 { return float64(int16(order.Uint16(b))) },
		"i1": func(b []byte) float64 { return float64(int8(b[0])) },
		"u8": func(b []byte) float64 { return float64(order.Uint64(b)) },
		"u4": func(b []byte) float64 { return float64(order.Uint32(b)) },
		"u2": func(b []byte) float64 { return float64(order.Uint16(b)) },
		"u1": func(b []byte) float64 { return float64(b[0]) },
		"b1": func(b []byte) float64 { return float64(b[0]) },
	}[h.dtype[1:]]
}

func decodeHalfFloat(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	default:
		return math.NaN()
	}
}

func readNPY(ctx context.Context, src source, o *Options) (*piece, error) {
	h, err := parseNPYHeader(src)
	if err != nil {
		return nil, err
	}
	values, err := h.readValues(ctx, src)
	if err != nil {
		return nil, err
	}
	if o.Transpose {
		if err := limit.Check(16*float64(len(values)), "the transposed array"); err != nil {
			return nil, err
		}
		values = h.transposeRuns(values)
		h.rows, h.series = h.series, h.rows
	}
	if codes := o.parseNumericNA('.'); codes != nil {
		for i, v := range values {
			if isCode(codes, v) {
				values[i] = math.NaN()
			}
		}
	}
	kept, err := new(timeline).selectWithin(h.runs*h.rows, o.From, o.To, InferOrder)
	if err != nil {
		return nil, err
	}
	first := kept[0]
	p := &piece{names: panel.DefaultNames(h.series), rows: len(kept), values: values[first*h.series:][:len(kept)*h.series]}
	p.line.Offset = first
	for start := h.rows - first%h.rows; start < p.rows; start += h.rows {
		p.runs = append(p.runs, start)
	}
	return p, nil
}

// transposeRuns returns a copy of values in which the matrix of each run is transposed.
func (h npyHeader) transposeRuns(values []float64) []float64 {
	transposed, size := make([]float64, len(values)), h.rows*h.series
	for first := 0; first < len(values); first += size {
		mat.NewDense(h.series, h.rows, transposed[first:first+size]).Copy(mat.NewDense(h.rows, h.series, values[first:first+size]).T())
	}
	return transposed
}

// readValues reads on every core; float64 in C order goes from the file straight into the matrix.
func (h npyHeader) readValues(ctx context.Context, src source) ([]float64, error) {
	const chunk = 1 << 16
	values := linalg.New(h.runs*h.rows, h.series).Data
	tasks, decode := (len(values)+chunk-1)/chunk, h.getDecoder()
	buffers := make([][]byte, parallel.Workers(tasks))
	return values, parallel.Try(ctx, tasks, func(worker, task int) error {
		from, to := task*chunk, min(len(values), (task+1)*chunk)
		part := block{from: h.start + int64(from*h.size), to: h.start + int64(to*h.size)}
		if h.dtype == nativeFloat64() && !h.fortran {
			target := bytesOf(values[from:to])
			_, err := part.read(src, &target)
			return err
		}
		raw, err := part.read(src, &buffers[worker])
		for k := from; k < to && err == nil; k++ {
			index := k
			if h.fortran {
				index = (k%h.runs*h.rows+k/h.runs%h.rows)*h.series + k/(h.runs*h.rows)
			}
			values[index] = decode(raw[(k-from)*h.size:])
		}
		return err
	})
}
