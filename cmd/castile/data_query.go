package main

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"castile/datalayer/schema"
	"castile/gateway/client"
	"castile/value"
)

type dataQuery struct {
	Data      []string      `arg:"" help:"One data id, or several to which the same condition and fields apply."`
	Where     string        `placeholder:"CONDITION" help:"Only the records that meet it."`
	Instance  string        `placeholder:"ID" help:"Only this instance's record."`
	Fields    []string      `placeholder:"NAME" help:"By default whole records, or no fields with --documents."`
	Documents bool          `help:"Add the ref of each record's document."`
	Node      string        `help:"Read as this data node, with its rights and replicas. By default as the owner, or as your own department."`
	MaxAge    time.Duration `placeholder:"5s" help:"Let a replica answer that was current this recently."`
	AsOf      int64         `placeholder:"VERSION" help:"Read the data as it was then. An instance's history has the versions that it read."`
	Ref       string        `help:"Read a large result that a step received by this ref."`
	Limit     int           `placeholder:"N" help:"At most this many records. By default all, or 100 in a table."`
	CSV       bool          `name:"csv" help:"Print CSV."`
	remote
}

func (*dataQuery) Help() string {
	return `In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it. JSON is exact.

Examples:
  castile data query contracts --where 'finish == 0 && amount > 1000' --fields number,amount
  castile data query contracts requests --node D0 --fields amount --csv > amounts.csv
  castile data query contracts --node D1 --documents --max-age 5s --json`
}

func (c *dataQuery) Validate() error {
	switch {
	case c.CSV && c.JSON:
		return errors.New("choose one of --csv and --json")
	case c.Ref != "" && (c.Where+c.Instance != "" || c.Fields != nil || c.AsOf != 0):
		return errors.New("--ref already says which records and fields; leave out --where, --instance, --fields and --as-of")
	}
	return nil
}

const tableRows = 100

func (c *dataQuery) Run(ctx context.Context) error {
	limit := c.Limit
	if limit == 0 && !c.CSV && !c.JSON {
		limit = tableRows + 1
	}
	body, err := c.download(ctx, client.Request{Path: []string{"data", strings.Join(c.Data, ","), "records"}, Query: url.Values{
		"where": {c.Where}, "instance": {c.Instance}, "fields": {strings.Join(c.Fields, ",")}, "documents": {strconv.FormatBool(c.Documents)},
		"node": {c.Node}, "maxAge": {c.MaxAge.String()}, "asOf": {strconv.FormatInt(c.AsOf, 10)}, "ref": {c.Ref}, "limit": {strconv.Itoa(limit)},
	}})
	if err != nil {
		return err
	}
	defer body.Close()
	if c.JSON {
		_, err = io.Copy(os.Stdout, body)
		return cutOff(err)
	}
	records := &recordReader{in: jsontext.NewDecoder(body)}
	if records.readHeading(); records.err != nil {
		return cutOff(records.err)
	}
	if c.CSV {
		return errors.Join(writeCSV(os.Stdout, records.columns, records.all()), cutOff(records.err))
	}
	all := slices.Collect(records.all())
	more := c.Limit == 0 && len(all) > tableRows
	if more {
		all = all[:tableRows]
	}
	if records.err == nil {
		printTable(strings.ToUpper(strings.Join(records.columns, " ")), all, func(r *value.Object) []string { return cells(r, records.columns, cellText) })
	}
	if more {
		printNotes([]string{"there are more; raise --limit, or use --csv or --json"})
	}
	return cutOff(records.err)
}

// A recordReader takes a rest.Records apart as it arrives.
type recordReader struct {
	in      *jsontext.Decoder
	columns []string
	err     error
}

func (r *recordReader) readHeading() {
	var name jsontext.Token
	for _, r.err = r.in.ReadToken(); r.err == nil; {
		switch name, r.err = r.in.ReadToken(); {
		case r.err != nil:
		case name.String() == "items":
			_, r.err = r.in.ReadToken()
			return
		case name.String() == "columns":
			r.err = json.UnmarshalDecode(r.in, &r.columns)
		default:
			r.err = r.in.SkipValue()
		}
	}
}

func (r *recordReader) all() iter.Seq[*value.Object] {
	return func(yield func(*value.Object) bool) {
		for r.in.PeekKind() != ']' {
			var v value.Value
			text, err := r.in.ReadValue()
			if err == nil {
				v, err = value.ParseJSON(text)
			}
			record, _ := v.(*value.Object)
			if r.err = err; err != nil || !yield(record) {
				return
			}
		}
	}
}

func cells(record *value.Object, columns []string, text func(value.Value) string) []string {
	row := make([]string, len(columns))
	for i, column := range columns {
		v := record.Get(column)
		if document, ok := v.(*value.Object); ok && column == schema.DocumentKey {
			v = document.Get("ref")
		}
		row[i] = text(v)
	}
	return row
}

func cellText(v value.Value) string {
	if _, null := v.(value.Null); null || v == nil {
		return ""
	}
	if text, simple := value.Text(v); simple {
		return text
	}
	return value.JSON(v)
}

// spreadsheetText keeps text from being run as a formula. A negative number is not text, and stays as it is.
func spreadsheetText(v value.Value) string {
	text := cellText(v)
	if _, isText := v.(value.String); isText && strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}

func writeCSV(w io.Writer, columns []string, records iter.Seq[*value.Object]) error {
	out := csv.NewWriter(w)
	_ = out.Write(columns) // the writer keeps its first error
	for record := range records {
		if out.Write(cells(record, columns, spreadsheetText)) != nil {
			break
		}
	}
	out.Flush()
	return out.Error()
}
