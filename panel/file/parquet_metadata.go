package file

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/internal/timezone"
)

// parquetMetadata is what pandas and Arrow record that Parquet's own types do not.
type parquetMetadata struct {
	indexNames      []string
	hasColumnLevels bool              // the columns are a MultiIndex
	rangeIndex      *rangeIndex       // nil unless it says more than the row number does
	numpyTypes      map[string]string // by column, such as period[M]
	zones           map[string]string // by column, a zone's name or a UTC offset
}

// rangeIndex is a pandas index that is stored only as metadata.
type rangeIndex struct {
	Name              any
	Start, Stop, Step int64
}

func readParquetMetadata(file *parquet.File) parquetMetadata {
	var frame struct {
		IndexColumns []json.RawMessage `json:"index_columns"`
		ColumnLevels []json.RawMessage `json:"column_indexes"`
		Columns      []struct {
			Name      string `json:"field_name"`
			NumpyType string `json:"numpy_type"`
			Metadata  struct{ Timezone string }
		}
	}
	text, _ := file.Lookup("pandas")
	_ = json.Unmarshal([]byte(text), &frame) // other programs write none
	schema, _ := file.Lookup("ARROW:schema")
	metadata := parquetMetadata{numpyTypes: map[string]string{}, zones: parseArrowZones(schema), hasColumnLevels: len(frame.ColumnLevels) > 1}
	for _, column := range frame.Columns {
		metadata.numpyTypes[column.Name] = column.NumpyType
		if column.Metadata.Timezone != "" {
			metadata.zones[column.Name] = column.Metadata.Timezone
		}
	}
	for _, entry := range frame.IndexColumns {
		var name string
		var index rangeIndex
		if json.Unmarshal(entry, &name) == nil {
			metadata.indexNames = append(metadata.indexNames, name)
		} else if json.Unmarshal(entry, &index) == nil && index.isInformative(file.NumRows()) {
			metadata.rangeIndex = &index
		}
	}
	return metadata
}

// flattenName joins the levels of a MultiIndex column, as several header rows are joined: ('gdp', 'US') gives gdp_US.
func (m parquetMetadata) flattenName(name string) string {
	if !m.hasColumnLevels || !strings.HasPrefix(name, "('") || !strings.HasSuffix(name, "')") || len(name) < len("('')") {
		return name
	}
	levels := strings.Split(name[2:len(name)-2], "', '")
	return strings.Join(slices.DeleteFunc(levels, func(level string) bool { return level == "" }), "_")
}

// isInformative reports whether the index matches the file's rows, and is not pandas' default one.
func (x rangeIndex) isInformative(rowCount int64) bool {
	isDefault := x.Name == nil && x.Start == 0 && x.Step == 1
	last := x.Start + (rowCount-1)*x.Step
	return !isDefault && (x.Step > 0 && last < x.Stop && x.Stop <= last+x.Step || x.Step < 0 && last > x.Stop && x.Stop >= last+x.Step)
}

// loadZone returns the location for a zone's name or a UTC offset such as +09:00.
func loadZone(name string) (*time.Location, error) {
	if location, err := timezone.Load(strings.TrimPrefix(name, "dateutil/")); err == nil {
		return location, nil
	}
	if offset, ok := parseZone(name); ok {
		return time.FixedZone("", int(offset)), nil
	}
	return nil, fmt.Errorf("its time zone %q is unknown", shortenText(name))
}

var periodType = compileLazily(`^period\[\d*([A-Za-z]+)(?:-([A-Z]{3}))?\]$`)

// getPeriodFormatter returns the function that turns an ordinal of a pandas period type, such as
// period[Q-MAR], into a date. A period is dated by its start, so a fiscal quarter or year by its first month.
func getPeriodFormatter(numpyType string) (func(ordinal int64) string, error) {
	match := periodType().FindStringSubmatch(numpyType)
	if match == nil {
		return nil, fmt.Errorf("its type %q is unknown", shortenText(numpyType))
	}
	const secondsPerDay = 24 * 3600
	formatDay := func(days int64) string { return time.Unix(secondsPerDay*days, 0).UTC().Format(time.DateOnly) }
	unit, anchor := match[1], match[2]
	if months, ok := map[string]int64{"M": 1, "Q": 3, "Y": 12, "A": 12}[unit]; ok {
		format, firstMonth := getDateFormat(uint8(months)), int64(time.January)
		if yearEnd, err := time.Parse("Jan", anchor); err == nil && yearEnd.Month() != time.December {
			format, firstMonth = panel.AsMonth, int64(yearEnd.Month())-11
		} else if months == 12 {
			return func(ordinal int64) string { return fmt.Sprint(1970 + ordinal) }, nil
		}
		return func(ordinal int64) string {
			return format.Format(time.Date(1970, time.Month(firstMonth+ordinal*months), 1, 0, 0, 0, 0, time.UTC))
		}, nil
	}
	switch unit {
	case "D":
		return formatDay, nil
	case "W": // the week with ordinal 1 that ends on a Sunday starts three days before 1970
		lastWeekday := int64(max(0, slices.Index([]string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}, anchor)))
		return func(ordinal int64) string { return formatDay(7*ordinal + lastWeekday - 10) }, nil
	case "B": // ordinal 0 is a Thursday
		return func(ordinal int64) string {
			weekday := ((ordinal+3)%5 + 5) % 5
			return formatDay((ordinal+3-weekday)/5*7 + weekday - 3)
		}, nil
	}
	duration, ok := durationsByUnit[unit]
	if !ok {
		return nil, fmt.Errorf("its type %q is unknown", shortenText(numpyType))
	}
	return func(ordinal int64) string {
		return panel.AsTime.Format(time.Unix(0, ordinal*int64(duration)).UTC())
	}, nil
}

// durationsByUnit has NumPy's time units, and the aliases of pandas before version 2.2.
var durationsByUnit = map[string]time.Duration{
	"h": time.Hour, "H": time.Hour, "min": time.Minute, "T": time.Minute, "s": time.Second, "S": time.Second,
	"ms": time.Millisecond, "L": time.Millisecond, "us": time.Microsecond, "U": time.Microsecond, "ns": time.Nanosecond, "N": time.Nanosecond,
}

// parseArrowZones returns the time zone of each timestamp column in a base64-encoded Arrow IPC schema message.
func parseArrowZones(encoded string) map[string]string {
	// Field numbers and the type tag are from Arrow's Message.fbs and Schema.fbs.
	const (
		prefixLength                    = 8
		messageHeader, schemaFields     = 2, 1
		fieldName, fieldTag, fieldType  = 0, 2, 3
		timestampTag, timestampZoneName = 10, 1
	)
	zones := map[string]string{}
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) <= prefixLength {
		return zones
	}
	buffer := flatBuffer(message[prefixLength:])
	fields := buffer.getChild(buffer.getChild(buffer.dereference(0), messageHeader), schemaFields)
	for k := range min(buffer.getInt32(fields), len(buffer)) {
		field := buffer.dereference(fields + 4 + 4*k)
		if tag := buffer.getBytes(buffer.findField(field, fieldTag), 1); len(tag) == 1 && tag[0] == timestampTag {
			zones[buffer.getString(field, fieldName)] = buffer.getString(buffer.getChild(field, fieldType), timestampZoneName)
		}
	}
	return zones
}

// flatBuffer reads FlatBuffers tables. An absent or out-of-range item has the position -1, and reads as empty.
type flatBuffer []byte

func (b flatBuffer) getBytes(position, length int) []byte {
	if position < 0 || length < 0 || position > len(b)-length {
		return nil
	}
	return b[position : position+length]
}

func (b flatBuffer) getInt32(position int) int {
	if field := b.getBytes(position, 4); field != nil {
		return int(int32(binary.LittleEndian.Uint32(field)))
	}
	return 0
}

func (b flatBuffer) getUint16(position int) int {
	if field := b.getBytes(position, 2); field != nil {
		return int(binary.LittleEndian.Uint16(field))
	}
	return 0
}

func (b flatBuffer) dereference(position int) int {
	if offset := b.getInt32(position); offset > 0 {
		return position + offset
	}
	return -1
}

func (b flatBuffer) findField(table, number int) int {
	vtable, entry := table-b.getInt32(table), 4+2*number
	if offset := b.getUint16(vtable + entry); table >= 0 && entry < b.getUint16(vtable) && offset > 0 {
		return table + offset
	}
	return -1
}

func (b flatBuffer) getChild(table, number int) int { return b.dereference(b.findField(table, number)) }

func (b flatBuffer) getString(table, number int) string {
	position := b.getChild(table, number)
	return string(b.getBytes(position+4, b.getInt32(position)))
}
