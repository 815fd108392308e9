package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"castile/datalayer/filter"
	"castile/value"
)

// A Cell is a column's value as text, the same in both databases.
type Cell struct {
	Text string
	Set  bool // false for NULL
}

// A Row is one version of a record.
type Row struct {
	Version  int64
	Instance string
	// Matches is false for a version that is outside the selection. Such a row has no values.
	Matches bool
	// Cells hold the selection's fields, and then its document if it has documents.
	Cells []Cell
}

// Packed is rows as they travel: each column is its length plus one, or zero for NULL, and then its text.
type Packed []byte

// leading is the number of columns before a row's cells.
const leading = 3

// Scan implements sql.Scanner by appending a column.
func (p *Packed) Scan(column any) error {
	switch column := column.(type) {
	case nil:
		*p = append(*p, 0)
	case string:
		*p = pack(*p, column)
	case []byte:
		*p = pack(*p, column)
	case int64:
		var digits [20]byte
		*p = pack(*p, strconv.AppendInt(digits[:0], column, 10))
	default:
		return fmt.Errorf("it holds a %T, which Castile did not write", column)
	}
	return nil
}

func pack[T string | []byte](p Packed, text T) Packed {
	return append(binary.AppendUvarint(p, uint64(len(text))+1), text...)
}

var errMalformed = errors.New("the rows are malformed")

// Rows unpacks rows of so many cells. They share the bytes of p, which must not change afterwards.
func (p Packed) Rows(width int) ([]Row, error) {
	columns := 0
	for rest := p; len(rest) > 0; columns++ {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n+1) {
			return nil, errMalformed
		}
		rest = rest[n+max(int(size)-1, 0):]
	}
	if columns%(leading+width) != 0 {
		return nil, errMalformed
	}
	rows := make([]Row, columns/(leading+width))
	cells := make([]Cell, len(rows)*width)
	for i := range rows {
		version, err := strconv.ParseInt(p.next().Text, 10, 64)
		if err != nil {
			return nil, errMalformed
		}
		rows[i] = Row{version, p.next().Text, p.next().Text == "1", cells[i*width : (i+1)*width]}
		for at := range width {
			rows[i].Cells[at] = p.next()
		}
	}
	return rows, nil
}

// next takes off the first column, which is known to be whole.
func (p *Packed) next() Cell {
	size, n := binary.Uvarint(*p)
	text := (*p)[n:][:max(int(size)-1, 0)]
	*p = (*p)[n+len(text):]
	return Cell{unsafe.String(unsafe.SliceData(text), len(text)), size > 0}
}

func isComposite(kind value.Kind) bool {
	return kind == value.ListKind || kind == value.RecordKind || kind == value.AnyKind
}

// CellOf returns the cell for a value that fits its field's type.
func CellOf(kind value.Kind, v value.Value) (Cell, error) {
	if v == nil || v == (value.Null{}) {
		return Cell{}, nil
	}
	text, _ := value.Text(v)
	if isComposite(kind) {
		text = value.JSON(v)
	}
	if !filter.Storable(text) {
		return Cell{}, errors.New("a database cannot hold a NUL character or text that is not UTF-8; encode it as base64")
	}
	return Cell{stored(kind, text), true}, nil
}

var bits = map[string]string{"true": "1", "false": "0"}

func stored(kind value.Kind, text string) string {
	if kind == value.BooleanKind {
		return bits[text]
	}
	return text
}

// Value is the reverse of CellOf.
func (c Cell) Value(kind value.Kind) (value.Value, error) {
	switch {
	case !c.Set:
		return value.Null{}, nil
	case isComposite(kind):
		return value.ParseJSON([]byte(c.Text))
	case kind == value.BooleanKind:
		return value.Bool(c.Text == "1"), nil
	case kind == value.IntegerKind || kind == value.DecimalKind:
		return value.ParseNumber(c.Text)
	}
	return value.String(c.Text), nil
}
