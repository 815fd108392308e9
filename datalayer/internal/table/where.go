package table

import (
	"errors"
	"fmt"
	"slices"

	"castile/datalayer/filter"
	"castile/value"
)

// ErrFilter is the error for a filter that no condition gives.
var ErrFilter = errors.New("the filter is malformed")

// A where writes a filter as SQL in which NULL stands for a failed evaluation. Values are always parameters.
type where struct {
	*layout
	statement
	malformed bool
}

// where returns SQL that is true of exactly the matching records, and the statement that holds its parameters.
func (l *layout) where(f *filter.Filter) (string, *statement, error) {
	w := &where{layout: l, statement: statement{postgres: l.postgres}}
	if f == nil {
		return "TRUE", &w.statement, nil
	}
	text := w.test(f, false)
	if w.malformed {
		return "", nil, ErrFilter
	}
	return text, &w.statement, nil
}

// test may blur false and NULL unless it is to be exact. That leaves SQL for which an index can be used.
func (w *where) test(f *filter.Filter, exact bool) string {
	switch {
	case slices.Contains(f.Args, nil):
	case f.Op == filter.Always:
		return "TRUE"
	case f.Op == filter.Never:
		return "FALSE"
	case f.Op == filter.Not && len(f.Args) == 1:
		return "(NOT " + w.test(f.Args[0], true) + ")"
	case f.Op == filter.And && len(f.Args) == 2:
		if exact && f.Args[0].CanFail() {
			return fmt.Sprintf("(CASE %s WHEN FALSE THEN FALSE WHEN TRUE THEN %s END)", w.test(f.Args[0], true), w.test(f.Args[1], true))
		}
		return "(" + w.test(f.Args[0], exact) + " AND " + w.test(f.Args[1], exact) + ")"
	case f.Op == filter.Or && len(f.Args) == 2:
		if f.Args[0].CanFail() {
			return fmt.Sprintf("(CASE %s WHEN TRUE THEN TRUE WHEN FALSE THEN %s END)", w.test(f.Args[0], true), w.test(f.Args[1], exact))
		}
		return "(" + w.test(f.Args[0], exact) + " OR " + w.test(f.Args[1], exact) + ")"
	case w.record.Field(f.Field) != nil && (f.Other == "" || w.record.Field(f.Other) != nil):
		return "(" + w.comparison(f, exact) + ")"
	}
	w.malformed = true
	return ""
}

func (w *where) comparison(f *filter.Filter, exact bool) string {
	column, texts := w.compared(f.Field), w.texts(f)
	switch {
	case f.Op == filter.IsNull:
		return column + " IS NULL"
	case f.Op == filter.Present:
		return "CASE WHEN " + column + " IS NOT NULL THEN TRUE END"
	case f.Op == filter.OneOf && exact:
		return column + " IS NOT NULL AND " + w.in(column, texts)
	case f.Op == filter.OneOf:
		return w.in(column, texts)
	case f.Other != "":
		return w.relate(f.Op, column, w.compared(f.Other))
	case len(texts) == 1:
		return w.relate(f.Op, column, w.bind(texts[0]))
	}
	w.malformed = true
	return ""
}

func (w *where) relate(op filter.Op, a, b string) string {
	position := "instr(" + a + ", " + b + ")"
	if w.layout.postgres {
		position = "strpos(" + a + ", " + b + ")"
	}
	switch op {
	case filter.Same:
		return a + " IS NOT DISTINCT FROM " + b
	case filter.Less, filter.AtMost, filter.More, filter.AtLeast:
		return a + " " + string(op) + " " + b
	case filter.Begins:
		return position + " = 1"
	case filter.Holds:
		return position + " > 0"
	}
	w.malformed = true
	return ""
}

// texts returns a filter's values as the compared column holds them.
func (w *where) texts(f *filter.Filter) []string {
	kind := w.kind(f.Field)
	texts := make([]string, len(f.Values))
	for i, text := range f.Values {
		if texts[i] = stored(kind, text); w.keyed(kind) {
			texts[i] = filter.SortKey(kind, text)
		}
		w.malformed = w.malformed || kind == value.BooleanKind && texts[i] == "" || !filter.Storable(text)
	}
	return texts
}
