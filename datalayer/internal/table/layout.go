package table

import (
	"crypto/sha256"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"castile/datalayer/filter"
	"castile/datalayer/schema"
	"castile/value"
)

// A layout is the columns of a table that holds some fields of a data id.
// Names are validated by package schema, and are lowered so that people need not quote them.
type layout struct {
	postgres  bool
	data      *schema.Declaration
	record    *value.Type
	fields    []string
	documents bool
}

func quote(name string) string { return `"` + strings.ToLower(name) + `"` }

func (l *layout) table(role string) string { return quote(role + "_" + l.data.ID) }

func (l *layout) kind(field string) value.Kind { return l.record.Field(field).Type.Kind }

// keyed reports whether a field is stored as text that does not sort as it should, and so has a second column that does.
func (l *layout) keyed(kind value.Kind) bool {
	return filter.IsMoment(kind) || kind == value.DecimalKind && !l.postgres
}

// compared returns the column by which a field is compared.
func (l *layout) compared(field string) string {
	if l.keyed(l.kind(field)) {
		return quote("_" + field)
	}
	return quote(field)
}

func (l *layout) columnType(kind value.Kind) string {
	switch {
	case kind == value.IntegerKind:
		return "BIGINT"
	case kind == value.BooleanKind:
		return "BOOLEAN"
	case !l.postgres:
		return "TEXT"
	case kind == value.DecimalKind:
		return "NUMERIC"
	}
	return `TEXT COLLATE "C"`
}

// columns returns the names and the definitions of all columns, in the order that values gives them.
func (l *layout) columns() (names, definitions []string) {
	add := func(name string, kind value.Kind) {
		names, definitions = append(names, quote(name)), append(definitions, quote(name)+" "+l.columnType(kind))
	}
	add(schema.VersionKey, value.IntegerKind)
	add(schema.InstanceKey, value.StringKind)
	for _, field := range l.fields {
		if add(field, l.kind(field)); l.keyed(l.kind(field)) {
			add("_"+field, value.StringKind)
		}
	}
	if l.documents {
		add(schema.DocumentKey, value.StringKind)
	}
	return names, definitions
}

// write adds rows to a table. until, if not nil, gives for each the version that replaced it.
func (l *layout) write(tx *Tx, role string, rows []Row, until []int64) error {
	names, _ := l.columns()
	if until != nil {
		names = append(names, replacedBy)
	}
	kinds := make([]value.Kind, len(l.fields)+1)
	for i, field := range l.fields {
		kinds[i] = l.kind(field)
	}
	return tx.insert(l.table(role), names, len(rows), func(args []driver.Value, at int) []driver.Value {
		args = append(args, rows[at].Version, rows[at].Instance)
		for i, cell := range rows[at].Cells {
			switch keyed := l.keyed(kinds[i]); {
			case cell.Set && keyed:
				args = append(args, cell.Text, filter.SortKey(kinds[i], cell.Text))
			case cell.Set:
				args = append(args, cell.Text)
			case keyed:
				args = append(args, nil, nil)
			default:
				args = append(args, nil)
			}
		}
		if until != nil {
			args = append(args, until[at])
		}
		return args
	})
}

// Width returns the number of cells in a selection's rows.
func Width(s schema.Selection) int {
	if s.Documents {
		return len(s.Fields) + 1
	}
	return len(s.Fields)
}

// selected lists the columns of Packed rows. Where the SQL matches, if given, does not hold, their cells are left out.
func (l *layout) selected(s schema.Selection, matches string) string {
	columns := []string{"1"}
	for _, field := range s.Fields {
		if l.kind(field) == value.BooleanKind {
			columns = append(columns, "CAST("+quote(field)+" AS INTEGER)")
		} else {
			columns = append(columns, quote(field))
		}
	}
	if s.Documents {
		columns = append(columns, schema.DocumentKey)
	}
	for i := range columns {
		if matches != "" {
			columns[i] = "CASE WHEN " + matches + " THEN " + columns[i] + " END"
		}
		columns[i] += fmt.Sprintf(" AS _%d", i)
	}
	return "version, instance, " + strings.Join(columns, ", ")
}

// PageBytes is the size at which a page of rows is cut, after the row that reaches it.
const PageBytes = 1 << 20

// manyRows is how many it takes to expect a full page, and to make room for it at once.
const manyRows = 64

// A Page is the first rows of a query.
type Page struct {
	Rows Packed
	More bool // it was cut short
}

// page reads rows of so many cells, after the columns that go into before.
func page(r Reader, text string, args []any, width, limit int, before ...any) (p Page, err error) {
	rows, err := r.query(text, args...)
	if err != nil {
		return p, err
	}
	defer rows.Close()
	into := slices.Concat(before, slices.Repeat([]any{&p.Rows}, leading+width))
	for count := 1; !p.More && rows.Next(); count++ {
		if err := rows.Scan(into...); err != nil {
			return p, err
		}
		if count == manyRows {
			p.Rows = slices.Grow(p.Rows, min(len(p.Rows)/count*limit, PageBytes)*9/8)
		}
		p.More = count == limit || len(p.Rows) >= PageBytes
	}
	return p, rows.Err()
}

func (l *layout) index(tx *Tx, role, kind string, columns ...string) error {
	list := strings.Join(columns, ", ")
	name := quote(fmt.Sprintf("ix_%s_%.8x", l.data.ID, sha256.Sum256([]byte(role+list))))
	return tx.exec(fmt.Sprintf("CREATE %s IF NOT EXISTS %s ON %s (%s)", kind, name, l.table(role), list))
}

// indexCurrent indexes a table of current records by instance, by version, and as declared.
func (l *layout) indexCurrent(tx *Tx, role string) error {
	for _, key := range []string{schema.InstanceKey, schema.VersionKey} {
		if err := l.index(tx, role, "UNIQUE INDEX", key); err != nil {
			return err
		}
	}
	for _, fields := range l.data.Indexes {
		if slices.ContainsFunc(fields, func(field string) bool { return !slices.Contains(l.fields, field) }) {
			continue
		}
		columns := make([]string, len(fields))
		for i, field := range fields {
			columns[i] = l.compared(field)
		}
		if err := l.index(tx, role, "INDEX", columns...); err != nil {
			return err
		}
	}
	return nil
}

// create makes a table, or adds the columns that it lacks.
func (l *layout) create(tx *Tx, role string, more ...string) error {
	names, definitions := l.columns()
	if err := tx.exec(fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", l.table(role), strings.Join(append(definitions, more...), ", "))); err != nil {
		return err
	}
	rows, err := tx.query("SELECT * FROM " + l.table(role) + " LIMIT 0")
	if err != nil {
		return err
	}
	present, err := rows.Columns()
	err = errors.Join(err, rows.Err(), rows.Close())
	for i, name := range names {
		if err == nil && !slices.Contains(present, strings.Trim(name, `"`)) {
			err = tx.exec("ALTER TABLE " + l.table(role) + " ADD COLUMN " + definitions[i])
		}
	}
	return err
}

// take deletes the records of instances, and returns them.
func (l *layout) take(tx *Tx, role string, instances []string, s schema.Selection) ([]Row, error) {
	if len(instances) == 0 {
		return nil, nil
	}
	st := &statement{postgres: l.postgres}
	text := "DELETE FROM " + l.table(role) + " WHERE " + st.in(schema.InstanceKey, instances) + " RETURNING " + l.selected(s, "")
	return l.collect(tx, text, st, s)
}

// collect returns all the rows that a statement gives.
func (l *layout) collect(r Reader, text string, st *statement, s schema.Selection) ([]Row, error) {
	var packed Packed
	if err := each(r, text, st.args, slices.Repeat([]any{&packed}, leading+Width(s)), func() {}); err != nil {
		return nil, err
	}
	return packed.Rows(Width(s))
}
