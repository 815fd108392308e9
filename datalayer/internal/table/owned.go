package table

import (
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"castile/datalayer/schema"
)

// The tables of a data id are named for their role: data_contracts holds the current records, and so on.
const (
	current = "data"
	history = "history"
	replica = "replica"
)

// replacedBy is the column of history that holds the next version. With one underscore it would be a field's sort key.
const replacedBy = "__until"

// ErrRedefined is the error for a write under a declaration that another process has replaced.
var ErrRedefined = errors.New("the data has been redefined")

// Owned is the tables of a data id at its owner: current records, and the versions that they have replaced.
type Owned struct {
	layout
	revision int64
}

// Owned returns the tables for one revision of a declaration.
func (db *DB) Owned(d *schema.Declaration, revision int64) *Owned {
	return &Owned{layout{db.postgres, d, d.RecordType(), d.Names(), true}, revision}
}

// Install creates the tables, or adds the columns and indexes that they lack.
func (o *Owned) Install(tx *Tx) error {
	err := tx.exec(`INSERT INTO castile_owned VALUES ($1, $2, $3, 0) ON CONFLICT (data) DO UPDATE SET revision = excluded.revision`,
		o.data.ID, o.revision, rand.Text())
	for _, step := range []func() error{
		func() error { return o.create(tx, current) },
		func() error { return o.create(tx, history, replacedBy+" BIGINT") },
		func() error { return o.index(tx, history, "UNIQUE INDEX", schema.VersionKey) },
		func() error { return o.index(tx, history, "INDEX", schema.InstanceKey) },
		func() error { return o.index(tx, history, "INDEX", replacedBy) },
		func() error { return o.indexCurrent(tx, current) },
	} {
		if err == nil {
			err = step()
		}
	}
	return err
}

// Head returns the newest committed version, and the epoch that tells these tables from any that had their name before.
func (o *Owned) Head(r Reader) (head int64, epoch string, err error) {
	err = one(r, `SELECT head, epoch FROM castile_owned WHERE data = $1`, []any{o.data.ID}, &head, &epoch)
	return head, epoch, err
}

// A Span chooses, in order, up to Limit of the versions after After and up to Through that had not been replaced by Base.
// With Through no later than Base, it is a page of the records as they were then. Otherwise After is at Base or beyond,
// and the versions are the changes since, which come whether they match or not.
type Span struct {
	After, Base, Through int64
	Limit                int
}

// Read returns a page of a span.
func (o *Owned) Read(r Reader, s schema.Selection, span Span) (Page, error) {
	matches, st, err := o.where(s.Filter)
	if err != nil {
		return Page{}, err
	}
	base, shown, past := st.bind(span.Base), "", "version"
	if span.Through > span.Base {
		matches, shown = "TRUE", matches
	} else if span.After == 0 {
		past = "version + 0" // few versions have been replaced since the base, so this steers history's search to that index
	}
	after, through := st.bind(span.After), st.bind(span.Through)
	from := func(role, version, also string) string {
		return fmt.Sprintf("SELECT * FROM (SELECT %s FROM %s WHERE %s AND %[4]s > %[5]s AND %[4]s <= %[6]s%[7]s ORDER BY %[4]s LIMIT %[8]d) AS %[9]s",
			o.selected(s, shown), o.table(role), matches, version, after, through, also, span.Limit, role)
	}
	text := fmt.Sprintf("%s UNION ALL %s ORDER BY 1 LIMIT %d", from(current, "version", ""), from(history, past, " AND "+replacedBy+" > "+base), span.Limit)
	return page(r, text, st.args, Width(s), span.Limit)
}

// A Change is one supply to a record.
type Change struct {
	ID, Instance string
	// Apply returns the record's cells, given those that it has, if any, which it must not alter.
	Apply func(cells []Cell) ([]Cell, error)

	// Commit sets one of these.
	Version int64
	Refusal error
}

// Commit gives each change the next version, or the one that its ID already has.
// The lock on the head is held until tx ends, so versions are in commit order whichever process writes.
func (o *Owned) Commit(tx *Tx, changes []*Change) error {
	var head, revision int64
	if err := one(tx, `UPDATE castile_owned SET head = head WHERE data = $1 RETURNING head, revision`, []any{o.data.ID}, &head, &revision); err != nil {
		return err
	}
	if revision != o.revision {
		return ErrRedefined
	}
	known, instances, err := o.supplied(tx, changes)
	if err != nil {
		return err
	}
	rows, err := o.take(tx, current, instances, schema.Selection{Fields: o.fields, Documents: true})
	if err != nil {
		return err
	}
	var (
		replaced []Row
		until    []int64
		fresh    []*Change
	)
	for _, c := range changes {
		if c.Version, c.Refusal = known[c.ID], nil; c.Version > 0 {
			continue
		}
		at := slices.IndexFunc(rows, func(row Row) bool { return row.Instance == c.Instance })
		var cells []Cell
		if at >= 0 {
			cells = rows[at].Cells
		}
		if cells, c.Refusal = c.Apply(cells); c.Refusal != nil {
			continue
		}
		head++
		c.Version, known[c.ID], fresh = head, head, append(fresh, c)
		if at >= 0 {
			replaced, until, rows = append(replaced, rows[at]), append(until, head), slices.Delete(rows, at, at+1)
		}
		rows = append(rows, Row{Version: head, Instance: c.Instance, Cells: cells})
	}
	if err := o.write(tx, current, rows, nil); err != nil {
		return err
	}
	if err := o.write(tx, history, replaced, until); err != nil {
		return err
	}
	return o.acknowledge(tx, fresh, head)
}

// supplied returns the versions of the changes that were made before, by ID, and the instances of the others.
func (o *Owned) supplied(tx *Tx, changes []*Change) (known map[string]int64, instances []string, err error) {
	ids := make([]string, len(changes))
	for i, c := range changes {
		ids[i] = c.ID
	}
	st := &statement{postgres: o.postgres}
	text := `SELECT id, version FROM castile_supplies WHERE data = ` + st.bind(o.data.ID) + ` AND ` + st.in("id", ids)
	known = map[string]int64{}
	var id string
	var version int64
	err = each(tx, text, st.args, []any{&id, &version}, func() { known[id] = version })
	for _, c := range changes {
		if known[c.ID] == 0 {
			instances = append(instances, c.Instance)
		}
	}
	return known, instances, err
}

func (o *Owned) acknowledge(tx *Tx, fresh []*Change, head int64) error {
	err := tx.insert("castile_supplies", []string{"data", "id", "version"}, len(fresh), func(args []driver.Value, at int) []driver.Value {
		return append(args, o.data.ID, fresh[at].ID, fresh[at].Version)
	})
	if err != nil {
		return err
	}
	return tx.exec(`UPDATE castile_owned SET head = $1 WHERE data = $2`, head, o.data.ID)
}
