package value_test

import (
	"fmt"
	"strings"
	"testing"

	"castile/value"
)

var (
	integer = &value.Type{Kind: value.IntegerKind}
	text    = &value.Type{Kind: value.StringKind}
	boolean = &value.Type{Kind: value.BooleanKind}
	date    = &value.Type{Kind: value.DateKind}
	colour  = &value.Type{Kind: value.StringKind, Values: []string{"red", "green"}}
	line    = &value.Type{Kind: value.RecordKind, Fields: []value.Field{{Name: "qty", Type: integer, Required: true}}}
	lines   = &value.Type{Kind: value.ListKind, Item: line}
)

func TestConvert(t *testing.T) {
	for _, c := range []struct {
		to             *value.Type
		in, want, fail string
	}{
		{integer, `"12"`, `12`, ""}, {integer, `2.0`, `2`, ""}, {text, `1.10`, `"1.10"`, ""}, {boolean, `"TRUE"`, `true`, ""},
		{line, `null`, `null`, ""}, {date, `"2024-02-29+01:00"`, `"2024-02-29+01:00"`, ""}, {lines, `[{"qty":"1"}]`, `[{"qty":1}]`, ""},
		{integer, `2.5`, "", "round it"}, {integer, `9223372036854775808`, "", "64 bits"}, {integer, `"1,000"`, "", "no separators"},
		{date, `"01/02/2024"`, "", "ambiguous"}, {date, `"2023-02-29"`, "", "not an ISO"}, {colour, `"gren"`, "", `mean "green"`},
		{lines, `[{"qty":1},{"qty":[]}]`, "", "[1].qty: expected an integer"}, {line, `{"qtty":1}`, "", `mean "qty"`}, {line, `{}`, "", "is missing"},
	} {
		in, err := value.ParseJSON([]byte(c.in))
		if err != nil {
			t.Fatal(err)
		}
		got, err := c.to.Convert(in)
		if c.fail == "" && (err != nil || value.JSON(got) != c.want) || !strings.Contains(fmt.Sprint(err), c.fail) {
			t.Errorf("%s to %s: got %s, %v; want %s%s", c.in, c.to, value.JSON(got), err, c.want, c.fail)
		}
	}
}

func TestConvertChangesNothingItIsGivenAndCopiesOnlyWhatItMust(t *testing.T) {
	const text = `[{"qty":1},{"qty":"2"}]`
	given, _ := value.ParseJSON([]byte(text))
	got, _ := lines.Convert(given)
	again, _ := lines.Convert(got)
	if value.JSON(given) != text || !value.Same(got.(value.List)[0], given.(value.List)[0]) || !value.Same(again, got) {
		t.Errorf("%s became %s, then %s", value.JSON(given), value.JSON(got), value.JSON(again))
	}
}

func TestParseJSONSaysWhere(t *testing.T) {
	for in, want := range map[string]string{
		"{\r\n  \"é\": tru,\r\n}": "line 2, column 11: invalid character ','",
		"{\"a\": 1,\n \"a\": 2}":  `line 2, column 2: the key "a" is repeated`,
		"[1,\n2":                  "line 2, column 2: the JSON ends too soon",
		"{}\n\n x":                "line 3, column 2: more text",
		" \n":                     "the JSON is empty",
	} {
		if _, err := value.ParseJSON([]byte(in)); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", in, err, want)
		}
	}
}

func TestFits(t *testing.T) {
	cyclic := func() *value.Type {
		t := &value.Type{Kind: value.ListKind}
		t.Item = t
		return t
	}
	for _, c := range []struct {
		from, to *value.Type
		want     bool
	}{
		{text, integer, true}, {nil, lines, true}, {cyclic(), cyclic(), true},
		{lines, line, false}, {line, text, false}, {boolean, date, false}, {colour, integer, false},
	} {
		if err := value.Fits(c.from, c.to); (err == nil) != c.want {
			t.Errorf("%s to %s: got %v", c.from, c.to, err)
		}
	}
}

func FuzzJSONRoundTrip(f *testing.F) {
	f.Add(`{"b":1.10,"a":[null,true,"é",12345678901234567890123,1e-3]}`)
	f.Fuzz(func(t *testing.T, in string) {
		if v, err := value.ParseJSON([]byte(in)); err == nil {
			if again, err := value.ParseJSON([]byte(value.JSON(v))); err != nil || !value.Equal(v, again) {
				t.Errorf("%s came back as %s, %v", in, value.JSON(again), err)
			}
		}
	})
}

func TestConvertChangedConvertsWhatIsNew(t *testing.T) {
	numbers := &value.Type{Kind: value.ListKind, Item: &value.Type{Kind: value.IntegerKind}}
	order := &value.Type{Kind: value.RecordKind, Fields: []value.Field{{Name: "lines", Type: numbers}}}
	with := func(items ...value.Value) value.Value {
		return value.ObjectOf(value.Member{Key: "lines", Value: value.List(items)})
	}
	old := with(value.Int(1), value.Int(2))
	got, err := order.ConvertChanged(old, with(value.Int(1), value.String("5"), value.String("3")))
	if want := `{"lines":[1,5,3]}`; err != nil || value.JSON(got) != want {
		t.Errorf("got %s and %v, want %s", value.JSON(got), err, want)
	}
	_, err = order.ConvertChanged(old, with(value.Int(1), value.Int(2), value.String("x")))
	if want := `lines[2]: expected an integer, found "x"`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
