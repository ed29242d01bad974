package file

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"

	"github.com/varfit/varfit/internal/parallel"
)

// orderedGroup is a Parquet group whose fields keep their order, where parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (t Table) parquetSchema() (*parquet.Schema, error) {
	group := orderedGroup{Group: parquet.Group{}}
	for _, c := range t.Columns {
		if group.Group[c.Name] != nil {
			return nil, fmt.Errorf("two columns are named %q, which Parquet does not allow", c.Name)
		}
		node := parquet.Optional(parquet.Leaf(parquet.DoubleType))
		switch c.kind {
		case textColumn:
			node = parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
		case intColumn:
			node = parquet.Int(64)
		}
		group.Group[c.Name] = node
		group.fields = append(group.fields, parquet.Group{c.Name: node}.Fields()...)
	}
	return parquet.NewSchema("varfit", group), nil
}

func (t Table) writeParquet(w io.Writer) error {
	schema, err := t.parquetSchema()
	if err != nil {
		return err
	}
	// The writer allocates a whole page buffer for each required column, however short.
	pageSize := min(parquet.DefaultPageBufferSize, 8*(t.Rows()+1))
	writer := parquet.NewWriter(w, schema, parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(pageSize))
	columnWriters := writer.ColumnWriters()
	err = parallel.Try(context.Background(), len(t.Columns), func(_, j int) error {
		return t.Columns[j].writeParquet(columnWriters[j], j)
	})
	if err != nil {
		return err
	}
	return writer.Close()
}

// parquetBatchSize is the number of values that are converted at a time; their 6 KB stay in the L1 cache.
const parquetBatchSize = 256

// writeParquet writes the column, which has the given index in its table, and closes writer.
func (c *Column) writeParquet(writer *parquet.ColumnWriter, index int) error {
	batch := make([]parquet.Value, 0, parquetBatchSize)
	var text []byte // of the batch's values
	for row := range c.Len() {
		switch {
		case c.kind == textColumn:
			start := len(text)
			text = append(text, c.texts[row]...)
			batch = append(batch, parquet.ByteArrayValue(text[start:]).Level(0, 0, index))
		case c.kind == intColumn:
			batch = append(batch, parquet.Int64Value(int64(c.ints[row])).Level(0, 0, index))
		case math.IsNaN(c.floats[row]):
			batch = append(batch, parquet.NullValue().Level(0, 0, index))
		default:
			batch = append(batch, parquet.DoubleValue(c.floats[row]).Level(0, 1, index))
		}
		if len(batch) == parquetBatchSize || row == c.Len()-1 {
			if _, err := writer.WriteRowValues(batch); err != nil {
				return err
			}
			batch, text = batch[:0], text[:0]
		}
	}
	return writer.Close()
}
