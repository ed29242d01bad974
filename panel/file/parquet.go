package file

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/parallel"
)

// readParquet reads a flat Parquet table, a column at a time on every core.
func readParquet(ctx context.Context, src source, o *Options) (*grid, error) {
	file, err := openParquet(src)
	if err != nil {
		return nil, err
	}
	columns := file.Root().Columns()
	if len(columns) == 0 || file.NumRows() <= 0 {
		return nil, errEmpty
	}
	metadata := readParquetMetadata(file)
	width := len(columns)
	if metadata.rangeIndex != nil {
		width++
	}
	g, err := newFullGrid(int(min(file.NumRows(), 1<<50))+1, width, width)
	if err != nil {
		return nil, err
	}
	g.named, g.dialect.mark = true, byte(o.Decimal)
	g.applyParquetMetadata(metadata, columns)
	return g, parallel.Try(ctx, len(columns), func(_, j int) error {
		name := columns[j].Name()
		g.getRow(0)[j] = g.storeText(j, []byte(metadata.flattenName(name)), nil)
		if !columns[j].Leaf() || columns[j].Repeated() {
			return fmt.Errorf("column %q is nested; save a flat table", shortenText(name))
		}
		_, err := recoverParquet(func() (*grid, error) {
			decode, err := newParquetDecoder(g, j, columns[j], metadata, o)
			if err != nil {
				return nil, err
			}
			return g, readParquetColumn(g, j, columns[j], decode)
		})
		if err != nil {
			return fmt.Errorf("column %q: %w", shortenText(name), err)
		}
		return nil
	})
}

// recoverParquet turns the Parquet library's panic on a corrupt file into an error.
func recoverParquet(read func() (*grid, error)) (g *grid, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			g, err = nil, fmt.Errorf("the Parquet file is corrupt: %v", cause)
		}
	}()
	return read()
}

// applyParquetMetadata marks the index columns and named zones, and writes a range index into the last column.
func (g *grid) applyParquetMetadata(metadata parquetMetadata, columns []*parquet.Column) {
	g.zonesByColumn = map[int]string{}
	for j, column := range columns {
		if slices.Contains(metadata.indexNames, column.Name()) {
			g.indexColumns = append(g.indexColumns, j)
		}
		if location, err := loadZone(metadata.zones[column.Name()]); err == nil && !slices.Contains([]string{"", "UTC", "Local"}, location.String()) {
			g.zonesByColumn[j] = location.String()
		}
	}
	if index := metadata.rangeIndex; index != nil {
		j := len(columns)
		g.indexColumns = append(g.indexColumns, j)
		if index.Name != nil {
			g.getRow(0)[j] = g.storeText(j, fmt.Append(nil, index.Name), nil)
		}
		for i := 1; i < len(g.fields); i++ {
			g.getRow(i)[j] = float64(index.Start + int64(i-1)*index.Step)
		}
	}
}

func openParquet(src source) (*parquet.File, error) {
	var tail [8]byte
	if _, err := src.ReadAt(tail[:], max(0, src.Size()-8)); err != nil || int64(binary.LittleEndian.Uint32(tail[:])) > src.Size() {
		return nil, errors.New("the Parquet file is cut short or corrupt")
	}
	file, err := parquet.OpenFile(src, src.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is corrupt: %w", err)
	}
	expanded, rows := 0.0, int64(0)
	for _, group := range file.Metadata().RowGroups {
		expanded, rows = max(expanded, float64(group.TotalByteSize)), rows+group.NumRows
	}
	if rows != file.NumRows() {
		return nil, errors.New("the Parquet file is corrupt: its counts of rows disagree")
	}
	return file, limit.Check(expanded, "a row group")
}

func readParquetColumn(g *grid, j int, column *parquet.Column, cell func(parquet.Value) float64) error {
	pages := column.Pages()
	defer pages.Close()
	for row := 1; ; {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) && row == len(g.fields) {
			return nil
		} else if err != nil {
			return fmt.Errorf("row %d cannot be read: %w", row, err)
		}
		count := int(page.NumValues())
		switch {
		case count > len(g.fields)-row:
			err = errors.New("it has more rows than the file declares")
		case page.Type().Kind() == parquet.Double && page.Dictionary() == nil:
			copyDoublePage(g, row, j, page)
		default:
			err = decodePage(g, row, j, page, cell)
		}
		parquet.Release(page)
		if err != nil {
			return err
		}
		row += count
	}
}

// copyDoublePage stores a page of doubles in column j from row on. It is several times as fast as decodePage.
func copyDoublePage(g *grid, row, j int, page parquet.Page) {
	data := page.Data()
	values, levels := data.Double(), page.DefinitionLevels() // values omits nulls; a required column has no levels
	for i := range int(page.NumValues()) {
		if len(levels) == 0 || levels[i] > 0 {
			g.getRow(row + i)[j] = canonicalizeNaN(values[0])
			values = values[1:]
		}
	}
}

// decodePage stores the cells of a page of any type in column j from row on.
func decodePage(g *grid, row, j int, page parquet.Page, cell func(parquet.Value) float64) error {
	values, reader := make([]parquet.Value, parquetBatchSize), page.Values()
	for {
		count, err := reader.ReadValues(values)
		for _, v := range values[:count] {
			if !v.IsNull() {
				g.getRow(row)[j] = cell(v)
			}
			row++
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// newParquetDecoder returns the function that makes cells of a column's values, with their texts in the given store.
func newParquetDecoder(g *grid, store int, column *parquet.Column, metadata parquetMetadata, o *Options) (func(parquet.Value) float64, error) {
	numpyType := metadata.numpyTypes[column.Name()]
	if strings.HasPrefix(numpyType, "period[") {
		formatOrdinal, err := getPeriodFormatter(numpyType)
		return func(v parquet.Value) float64 { return g.storeText(store, []byte(formatOrdinal(v.Int64())), nil) }, err
	}
	if unit, ok := strings.CutPrefix(numpyType, "timedelta64["); ok && column.Type().Kind() == parquet.Int64 {
		duration := durationsByUnit[strings.TrimSuffix(unit, "]")]
		return func(v parquet.Value) float64 { return float64(v.Int64()) * float64(duration) / float64(time.Second) }, nil
	}
	zone, err := loadZone(metadata.zones[column.Name()])
	return newTypeDecoder(g, store, column.Type(), zone, o), err
}

// newTypeDecoder is newParquetDecoder for a column that Parquet's own type describes.
func newTypeDecoder(g *grid, store int, t parquet.Type, zone *time.Location, o *Options) func(parquet.Value) float64 {
	formatTime := func(t time.Time, layout string) float64 {
		return g.storeClassified(store, dateCell, t.In(zone).Format(layout))
	}
	var logical format.LogicalTypeValue
	if t.LogicalType() != nil {
		logical = t.LogicalType().Value
	}
	switch logical := logical.(type) {
	case *format.DateType:
		return func(v parquet.Value) float64 {
			return formatTime(time.Unix(24*3600*int64(v.Int32()), 0), time.DateOnly)
		}
	case *format.TimestampType:
		return func(v parquet.Value) float64 {
			return formatTime(decodeParquetTime(v.Int64(), logical.Unit), time.RFC3339Nano)
		}
	case *format.TimeType:
		return func(v parquet.Value) float64 {
			return g.storeClassified(store, clockCell, decodeParquetTime(v.Int64(), logical.Unit).UTC().Format("15:04:05.999999999"))
		}
	case *format.DecimalType:
		return func(v parquet.Value) float64 { return decodeParquetInteger(v, true) / math.Pow10(int(logical.Scale)) }
	case *format.IntType:
		return func(v parquet.Value) float64 { return decodeParquetInteger(v, logical.IsSigned) }
	case *format.Float16Type:
		return func(v parquet.Value) float64 {
			return canonicalizeNaN(decodeHalfFloat(binary.LittleEndian.Uint16(v.ByteArray())))
		}
	}
	return func(v parquet.Value) float64 {
		switch v.Kind() {
		case parquet.Double:
			return canonicalizeNaN(v.Double())
		case parquet.Float:
			return canonicalizeNaN(float64(v.Float()))
		case parquet.Boolean, parquet.Int32, parquet.Int64:
			return decodeParquetInteger(v, true)
		case parquet.Int96: // Spark's timestamp: nanoseconds of the day, then the Julian day
			const julian1970 = 2440588
			parts := v.Int96()
			return formatTime(time.Unix(24*3600*(int64(parts[2])-julian1970), parts.Int64()), time.RFC3339Nano)
		default:
			return g.storeText(store, bytes.ToValidUTF8(bytes.TrimSpace(v.ByteArray()), []byte("\ufffd")), o.NA)
		}
	}
}

// canonicalizeNaN clears the spare bits of a NaN, which in a grid would point to a text.
func canonicalizeNaN(v float64) float64 {
	if math.IsNaN(v) {
		return math.NaN()
	}
	return v
}

func decodeParquetTime(n int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(n)
	case *format.MicroSeconds:
		return time.UnixMicro(n)
	default:
		return time.Unix(0, n)
	}
}

func decodeParquetInteger(v parquet.Value, signed bool) float64 {
	switch kind := v.Kind(); {
	case kind == parquet.ByteArray || kind == parquet.FixedLenByteArray: // big-endian two's complement
		b := v.ByteArray()
		n := new(big.Int).SetBytes(b)
		if len(b) > 0 && b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		value, _ := n.Float64()
		return value
	case kind == parquet.Int32 && signed:
		return float64(v.Int32())
	case kind == parquet.Int32:
		return float64(v.Uint32())
	case signed:
		return float64(v.Int64())
	default:
		return float64(v.Uint64())
	}
}
