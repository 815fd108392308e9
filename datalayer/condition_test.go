package datalayer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"castile/datalayer/filter"
	"castile/datalayer/schema"
	"castile/expr"
	"castile/internal/testenv"
	"castile/internal/wire"
	"castile/value"
)

var (
	numbers = strings.Fields(`0 1 -1 2 10 9 1.0 1.10 1.1 -1.5 -1.55 0.1 0.30 2.5 -0.5 12345678901234567.89 12345678901234567.88
		9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775808.5`)
	integers = strings.Fields(`0 1 -1 -2 2 3 10 9 9223372036854775807 9223372036854775806 -9223372036854775808`)
	texts    = []string{`""`, `"a"`, `"A"`, `"ab"`, `"a "`, `"é"`, `"%"`, `"_b"`, `"1"`, `"1.0"`, `"x' OR ''='"`, `"\\"`, `"{a,\"b}"`, `"NULL"`}
	moments  = []string{`"2027-01-02"`, `"2027-01-02T00:00:00Z"`, `"2027-01-02T01:00:00+01:00"`, `"2027-01-02 00:00:00.000000001"`, `"1969-12-31T23:59:59.5Z"`, `"0001-01-01"`}
	truths   = []string{"true", "false"}
	samples  = []struct {
		kind          string
		stored, asked []string
	}{
		{"integer", integers, append(numbers, `"2"`, "(1 + 2) * 3", "(0.1 + 0.2)")},
		{"decimal", numbers, append(numbers, `"1.100"`, "(0.1 + 0.2)", "(true ? 1.1 : 2)")},
		{"string", texts, texts}, {"datetime", moments, moments}, {"boolean", truths, truths},
	}
)

type conditionMaker struct {
	*rand.Rand
	parameters *value.Object
}

func (m conditionMaker) pick(from ...string) string { return from[m.IntN(len(from))] }

func (m conditionMaker) operand(from []string) string {
	source := m.pick(from...)
	if m.IntN(12) == 0 {
		source = m.pick("null", "null", "undefined", `"a"`, "1")
	}
	if m.IntN(2) == 0 || source == "undefined" {
		return source
	}
	name := fmt.Sprint("p", m.parameters.Len())
	m.parameters.Set(name, must(must(expr.Compile(source)).Eval(nil)))
	return name
}

func (m conditionMaker) condition(depth int) string {
	if depth > 0 && m.IntN(4) > 0 {
		return fmt.Sprintf("%s(%s %s %s)", m.pick("", "", "!"), m.condition(depth-1), m.pick("&&", "||"), m.condition(depth-1))
	}
	sample := samples[m.IntN(len(samples))]
	field, operators := sample.kind+m.pick("1", "2"), []string{"==", "!=", "<", "<=", ">", ">=", "===", "!=="}
	switch sample.kind {
	case "string", "boolean":
		operators = []string{"==", "!=", "===", "!=="}
	case "datetime":
		operators = operators[:6]
	}
	switch m.IntN(10) {
	case 0:
		return fmt.Sprintf("[%s, %s, %s].includes(%s)", m.operand(sample.asked), m.operand(sample.asked), m.pick(sample.asked...), field)
	case 1:
		return fmt.Sprintf("%s %s %s2", field, m.pick(operators...), sample.kind)
	case 2:
		return fmt.Sprintf("%s %s %s", m.operand(sample.asked), m.pick(operators...), field)
	case 4:
		return m.pick(field+".equals("+m.operand(sample.asked)+")", m.pick(texts...)+".equals(string1)")
	case 3:
		return m.pick("boolean1", "!boolean2", "string1 in []", m.operand(truths), "string1."+m.pick("startsWith", "includes")+"("+m.operand(texts)+")")
	}
	return fmt.Sprintf("%s %s %s", field, m.pick(operators...), m.operand(sample.asked))
}

func TestConditionsMeanInSQLWhatTheyMeanInExpr(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		m := conditionMaker{Rand: rand.New(rand.NewPCG(2027, 1))}
		text := "owner: D2\nindexes: [decimal1, datetime1]\nfields:\n"
		for _, sample := range samples {
			text += fmt.Sprintf("  optional %[1]s1: %[1]s\n  optional %[1]s2: %[1]s\n", sample.kind)
		}
		d := declare("things", text)
		n := alone(t, url, d)
		records := make([]*value.Object, 60)
		for i := range records {
			records[i] = value.NewObject(0)
			for at, field := range d.Fields {
				records[i].Set(field.Name, must(value.ParseJSON([]byte(m.pick("null", m.pick(samples[at/2].stored...), m.pick(samples[at/2].stored...))))))
			}
		}
		inParallel(t, len(records), func(i int) error {
			_, err := n.Supply(t.Context(), Supply{ID: fmt.Sprint(i), Data: d.ID, Instance: fmt.Sprintf("%02d", i), Fields: records[i]})
			return err
		})

		var filters []*filter.Filter
		var matches [][]string
		const tries = 800
		for range tries {
			m.parameters = value.NewObject(0)
			r := Request{Query: schema.Query{Data: schema.Names{d.ID}, Where: m.condition(m.IntN(4)), Fields: schema.Names{"boolean1"}}, Parameters: m.parameters}
			result, err := n.Receive(t.Context(), r)
			if isRefusal(err) {
				continue
			}
			check(t, err)
			var got []string
			for _, record := range result.Records {
				got = append(got, record.Instance)
			}
			slices.Sort(got)
			if want := matching(r, records); !slices.Equal(got, want) {
				t.Fatalf("%s with %s\n got %v\nwant %v", r.Where, value.JSON(r.Parameters), got, want)
			}
			filters, matches = append(filters, result.pins[0].Selection.Filter), append(matches, got)
		}
		if len(filters) < tries*3/4 {
			t.Errorf("only %d conditions were translated", len(filters))
		}
		// A replica may answer only the reads whose records it is sure to have.
		record := d.RecordType()
		for i, read := range filters {
			for j, held := range filters {
				if read.Implies(held, record) && slices.ContainsFunc(matches[i], func(instance string) bool { return !slices.Contains(matches[j], instance) }) {
					t.Fatalf("%s does not imply %s", must(wire.Marshal(read)), must(wire.Marshal(held)))
				}
			}
		}
	})
}

func matching(r Request, records []*value.Object) (instances []string) {
	program := must(expr.Compile(r.Where))
	for i, scope := range records {
		for name, v := range r.Parameters.All() {
			scope = scope.With(name, v)
		}
		if holds, err := program.Test(parameters{scope}); holds && err == nil {
			instances = append(instances, fmt.Sprintf("%02d", i))
		}
	}
	return instances
}
