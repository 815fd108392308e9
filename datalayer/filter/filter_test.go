package filter

import (
	"slices"
	"strings"
	"testing"
	"time"

	"castile/value"
)

var record = &value.Type{Kind: value.RecordKind, Fields: []value.Field{
	{Name: "n", Type: &value.Type{Kind: value.IntegerKind}}, {Name: "d", Type: &value.Type{Kind: value.DecimalKind}},
	{Name: "s", Type: &value.Type{Kind: value.StringKind}}, {Name: "due", Type: &value.Type{Kind: value.DateKind}},
	{Name: "ok", Type: &value.Type{Kind: value.BooleanKind}}, {Name: "tags", Type: &value.Type{Kind: value.ListKind}},
}}

var refused = map[string]string{
	`n + 1 > 2`:              "cannot apply `n + 1 > 2`",
	`n > d * 2`:              "cannot apply `d * 2`",
	`s.toUpperCase() == "A"`: "cannot apply",
	`n`:                      "cannot apply",
	`s < "b"`:                "only numbers and dates",
	`s == 7`:                 "cannot be compared with 7",
	`s == "2027-01-02"`:      "use ===",
	`due === "2027-01-02"`:   "use ==",
	`due > "soon"`:           "cannot be compared",
	`n > null`:               "cannot be compared",
	`n == d`:                 "one simple type",
	`tags == [1]`:            "cannot be compared",
	`ok and n > 1`:           "JavaScript's spelling",
	`n = 1`:                  "",
	`n ==`:                   "syntax error",
	`n == flag`:              "cannot be compared with boolean",
	`n == typo`:              "typo",

	strings.Repeat("ok && ", MaxTests) + "ok": "parts",
}

func TestWhatCannotKeepItsMeaningIsRefused(t *testing.T) {
	for source, want := range refused {
		c, err := Compile(source, record)
		if err == nil {
			err = c.Check(func(name string) (*value.Type, bool) { return &value.Type{Kind: value.BooleanKind}, name == "flag" })
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", source, err, want)
		}
	}
}

type ones struct{}

func (ones) Lookup(string) (value.Value, bool) { return value.Int(1), true }
func (ones) Now() time.Time                    { return time.Unix(0, 0) }

func TestImplies(t *testing.T) {
	bind := func(source string) *Filter {
		c, err := Compile(source, record)
		if err != nil {
			t.Fatal(err)
		}
		f, err := c.Bind(ones{})
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	for pair, want := range map[[2]string]bool{
		{`n == 0 && s == "a"`, `n == 0`}: true,
		{`n == p`, `n in [0, 1]`}:        true,
		{`d > 10`, `d >= 9.5`}:           true,
		{`n == 3 || n == 4`, `n < 5`}:    true,
		{`s == "a"`, `s.equals("a")`}:    true,
		{`s == null`, `s.equals(null)`}:  false,
		{`ok`, ``}:                       true,
		{``, `ok`}:                       false,
		{`d >= 10`, `d > 10.0`}:          false,
		{`ok`, `n > 1 || ok`}:            false, // a null n fails the second
	} {
		if got := bind(pair[0]).Implies(bind(pair[1]), record); got != want {
			t.Errorf("%q: got %v", pair, got)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for source := range refused {
		f.Add(source)
	}
	f.Add(`!(n >= (p + 1) * 2 || [1, null].includes(d)) && s.startsWith("a") && due < now() && tags != null`)
	f.Fuzz(func(t *testing.T, source string) {
		c, err := Compile(source, record)
		if err != nil {
			return
		}
		_ = c.Check(func(string) (*value.Type, bool) { return nil, true })
		bound, err := c.Bind(ones{})
		if err != nil {
			return
		}
		for _, name := range bound.Fields() {
			if !slices.Contains(c.Fields(), name) {
				t.Errorf("the field %s would escape the check of who may read it", name)
			}
		}
		if !bound.Implies(bound, record) {
			t.Error("it does not imply itself")
		}
	})
}
