package sqlcall

import (
	"context"
	"database/sql"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"castile/adapters/signature"
	"castile/value"
)

const rowsAffected = "rowsAffected"

// arguments binds decimals as text, which loses no digit, and lists and records as JSON.
func arguments(names []string, declared signature.Record, input *value.Object) []any {
	bound := make([]any, len(names))
	for i, name := range names {
		switch v := input.Get(name).(type) {
		case value.String:
			bound[i] = string(v)
		case value.Bool:
			bound[i] = bool(v)
		case value.Number:
			bound[i] = string(v)
			if whole, ok := v.Int64(); ok && declared.Type().Field(name).Type.Kind != value.DecimalKind {
				bound[i] = whole
			}
		case value.List, *value.Object:
			bound[i] = value.JSON(v)
		}
	}
	return bound
}

// execute runs the statement and shapes its result as the output declares.
func (a *Adapter) execute(ctx context.Context, tx *sql.Tx, text string, bound []any, output signature.Record) (value.Value, error) {
	fields := output.Type().Fields
	if len(fields) == 0 || len(fields) == 1 && fields[0].Name == rowsAffected {
		result, err := tx.ExecContext(ctx, text, bound...)
		if err != nil {
			return nil, err
		}
		count, err := result.RowsAffected()
		return value.ObjectOf(value.Member{Key: rowsAffected, Value: value.Int(count)}), err
	}
	rows, err := tx.QueryContext(ctx, text, bound...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if len(fields) == 1 && fields[0].Type.Kind == value.ListKind {
		return a.readRows(rows, fields[0].Type.Item)
	}
	all, err := a.readRows(rows, output.Type())
	switch {
	case err != nil:
		return nil, err
	case len(all) == 1:
		return all[0], nil
	case len(all) > 1:
		return nil, &misfit{"too_many_rows", fmt.Sprintf("the statement gave %d rows where the output declares one; to take them all, declare a list", len(all))}
	case slices.ContainsFunc(fields, func(field value.Field) bool { return field.Required }):
		return nil, &misfit{"no_data_found", "the statement gave no row"}
	}
	return value.NewObject(0), nil
}

// readRows gives a record for each row, or the first column if the item is not a record.
func (a *Adapter) readRows(rows *sql.Rows, item *value.Type) (value.List, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	fields := item.Fields
	if item.Kind != value.RecordKind && len(columns) > 0 {
		fields = []value.Field{{Name: columns[0].Name(), Type: item}}
	}
	sources, err := locate(fields, columns)
	if err != nil {
		return nil, err
	}
	cells, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	all, size := value.List{}, int64(0)
	var scratch []byte
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		record := value.NewObject(len(fields))
		for i, field := range fields {
			if at := sources[i]; at >= 0 {
				record.Set(field.Name, cellValue(cells[at], columns[at].DatabaseTypeName(), field.Type.Kind))
			}
		}
		scratch = value.AppendJSON(scratch[:0], record)
		if size += int64(len(scratch)); size > a.limit {
			return nil, &misfit{"too_many_rows", fmt.Sprintf("the rows exceed max_reply_size, %d bytes", a.limit)}
		}
		if item.Kind == value.RecordKind || len(fields) == 0 {
			all = append(all, record)
		} else {
			all = append(all, record.Get(fields[0].Name))
		}
	}
	return all, rows.Err()
}

// locate returns each field's column, or -1. Case counts only to break a tie, since PostgreSQL folds unquoted names.
func locate(fields []value.Field, columns []*sql.ColumnType) ([]int, error) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name()
	}
	sources := make([]int, len(fields))
	for i, field := range fields {
		if sources[i] = slices.Index(names, field.Name); sources[i] < 0 {
			sources[i] = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, field.Name) })
		}
		if sources[i] < 0 && field.Required {
			return nil, &misfit{"undefined_column", fmt.Sprintf("the output declares %s, but the statement's columns are [%s]; name one with AS",
				field.Name, strings.Join(names, ", "))}
		}
	}
	return sources, nil
}

func cellValue(cell any, columnType string, declared value.Kind) value.Value {
	switch cell := cell.(type) {
	case bool:
		return value.Bool(cell)
	case int64:
		if declared == value.BooleanKind {
			return value.Bool(cell != 0)
		}
		return value.Int(cell)
	case float64:
		return textValue(strconv.FormatFloat(cell, 'f', -1, 64), "NUMERIC", declared)
	case time.Time:
		return value.String(cell.Format(timeLayout(cell, columnType, declared)))
	case []byte:
		if columnType == "BYTEA" || columnType == "BLOB" || columnType == "" && !utf8.Valid(cell) {
			return value.String(base64.StdEncoding.EncodeToString(cell))
		}
		return textValue(string(cell), columnType, declared)
	case string:
		return textValue(cell, columnType, declared)
	}
	return value.Null{}
}

func textValue(text, columnType string, declared value.Kind) value.Value {
	if declared == value.StringKind {
		return value.String(text)
	}
	structured := declared == value.RecordKind || declared == value.ListKind
	if structured || slices.Contains([]string{"JSON", "JSONB", "NUMERIC"}, columnType) {
		if parsed, err := value.ParseJSON([]byte(text)); err == nil {
			return parsed
		}
	}
	return value.String(text)
}

// timeLayout writes a zone only where the column has one.
func timeLayout(t time.Time, columnType string, declared value.Kind) string {
	const clock = "15:04:05.999999999"
	layout := time.DateOnly + "T" + clock
	switch {
	case columnType == "DATE" || declared == value.DateKind:
		return time.DateOnly
	case columnType == "TIME" || columnType == "TIMETZ":
		layout = clock
	}
	if _, offset := t.Zone(); offset != 0 || strings.HasSuffix(columnType, "TZ") {
		layout += "Z07:00"
	}
	return layout
}
