package expr_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"castile/expr"
	"castile/internal/testenv"
	"castile/internal/xmlin"
	"castile/value"
)

const sample = `{"n":5,"s":"OK","ok":true,"none":null,"due":"2024-01-31","order":{"lines":[{"sku":"b","qty":2,"price":1.10},{"sku":"a","qty":1,"price":5}]}}`

type env struct{ *value.Object }

func (e env) Lookup(name string) (value.Value, bool) { return e.Get(name), e.Get(name) != nil }
func (env) Now() time.Time                           { return time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func data() env { return env{must(value.ParseJSON([]byte(sample))).(*value.Object)} }

func types(name string) (*value.Type, bool) {
	record := func(fields ...value.Field) *value.Type { return &value.Type{Kind: value.RecordKind, Fields: fields} }
	line := record(value.Field{Name: "sku", Type: &value.Type{Kind: value.StringKind}}, value.Field{Name: "qty", Type: &value.Type{Kind: value.IntegerKind}})
	return record(value.Field{Name: "lines", Type: &value.Type{Kind: value.ListKind, Item: line}}), name == "order"
}

func outcome(mode, src string, e env) (string, error) {
	compile := expr.Compile
	if mode == "scripts" {
		compile = expr.CompileScript
	}
	p, err := compile(src)
	if err != nil {
		return "", err
	}
	if mode == "types" {
		t, problems := p.Check(types)
		if len(problems) > 0 {
			return "", problems[0]
		}
		return t.String(), nil
	}
	result, writes, err := p.Run(e)
	if mode == "scripts" {
		result = value.ObjectOf(writes...)
	}
	return value.JSON(result), err
}

type example struct{ mode, src, want string }

func examples() (all []example) {
	for _, file := range must(txtar.ParseFile("testdata/examples.txtar")).Files {
		for line := range strings.Lines(string(file.Data)) {
			src, want, _ := strings.Cut(strings.TrimSpace(line), " ==> ")
			all = append(all, example{file.Name, strings.ReplaceAll(src, "¶", "\n"), want})
		}
	}
	return all
}

func TestExamples(t *testing.T) {
	e := data()
	for _, x := range examples() {
		got, err := outcome(x.mode, x.src, e)
		if part, fails := strings.CutPrefix(x.want, "error: "); fails && !strings.Contains(fmt.Sprint(err), part) || !fails && (err != nil || got != x.want) {
			t.Errorf("%s\n got %s, %v\nwant %s", x.src, got, err, x.want)
		}
	}
	if value.JSON(e.Object) != sample {
		t.Errorf("the data changed to %s", value.JSON(e.Object))
	}
}

func TestLargeSourceIsRefused(t *testing.T) {
	for _, src := range []string{strings.Repeat("(", 300), strings.Repeat("1+", 5000) + "1", strings.Repeat(" ", expr.MaxSource) + "1"} {
		if _, err := expr.Compile(src); err == nil || !strings.Contains(err.Error(), " than ") {
			t.Errorf("%.10s...: got %v", src, err)
		}
	}
}

func TestCompositionAndTargets(t *testing.T) {
	member := func(key, src string) expr.Member { return expr.Member{Key: key, Program: must(expr.Compile(src))} }
	p := expr.Let([]expr.Member{member("n", "s"), member("m", "n")}, expr.Object(member("a", "[n, m]"), member("b", "undefined")))
	if got := fmt.Sprint(value.JSON(must(p.Eval(data()))), p.Reads()); got != `{"a":["OK",5]}[s n]` {
		t.Errorf("got %s", got)
	}
	if got := value.JSON(must(must(expr.CompileTarget("a.b[n - 5].c")).Set(nil, value.Int(1), data()))); got != `{"b":[{"c":1}]}` {
		t.Errorf("got %s", got)
	}
	script := must(expr.CompileScript("var v = a; b = v; c.d = b + e"))
	if got := fmt.Sprint(script.Reads(), script.Writes()); got != "[a e] [b c]" {
		t.Errorf("got %s", got)
	}
	if _, constant := must(expr.Compile("now() > '2020-01-01'")).Constant(); constant {
		t.Error("the clock is no constant")
	}
}

func TestArithmeticAgreesWithBigRat(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	rat := func(text string) *big.Rat { x, _ := new(big.Rat).SetString(text); return x }
	number := func() string {
		return fmt.Sprint((r.Int64()>>r.IntN(63)|1)*int64(1-2*r.IntN(2)), []string{"", "", ".5", ".010"}[r.IntN(4)])
	}
	for range 1000 {
		a, b := number(), number()
		eval := func(op string) string { return must(outcome("", "("+a+")"+op+"("+b+")", env{})) }
		for op, f := range map[string]func(z, x, y *big.Rat) *big.Rat{"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo} {
			off := new(big.Rat).Sub(rat(eval(op)), f(new(big.Rat), rat(a), rat(b)))
			if off.Sign() != 0 && (op != "/" || off.Abs(off).Cmp(rat("5e-21")) > 0) {
				t.Fatalf("%s %s %s = %s", a, op, b, eval(op))
			}
		}
		if eval("<") != fmt.Sprint(rat(a).Cmp(rat(b)) < 0) {
			t.Fatalf("%s < %s is %s", a, b, eval("<"))
		}
	}
}

func TestCorpusConditionsCompile(t *testing.T) {
	compiled, all := 0, 0
	for _, file := range must(filepath.Glob(filepath.Join(testenv.Corpus(t, "xpdl"), "*", "*.xpdl"))) {
		must(xmlin.Parse(file, must(os.ReadFile(file)))).Walk(func(e *xmlin.Element) {
			text := e.Text
			for _, child := range e.Children {
				text += child.Text
			}
			if e.Name.Local != "Condition" || strings.TrimSpace(text) == "" {
				return
			}
			all++
			if _, err := expr.Compile(text); err == nil {
				compiled++
			} else {
				t.Logf("%.50q: %v", text, err)
			}
		})
	}
	if t.Logf("%d of %d conditions compile", compiled, all); compiled <= all*9/10 {
		t.Fail()
	}
}

func FuzzScript(f *testing.F) {
	for _, x := range examples() {
		if !strings.Contains(x.want, "stopped") {
			f.Add(x.src)
		}
	}
	e := data()
	f.Fuzz(func(t *testing.T, src string) {
		_, _ = outcome("types", src, e)
		for _, mode := range []string{"expressions", "scripts"} {
			if got, err := outcome(mode, src, e); err == nil && got == "" || value.JSON(e.Object) != sample {
				t.Fatalf("gave %q and left %s", got, value.JSON(e.Object))
			}
		}
	})
}

func BenchmarkCondition(b *testing.B) {
	p, e := must(expr.Compile(`n > 3 && s == "OK"`)), data()
	b.ReportAllocs()
	for b.Loop() {
		must(p.Test(e))
	}
}

func TestDisjoint(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`x.compareTo("yes") == 0`, `x.compareTo("no") == 0 && y.compareTo("no") == 0`, true},
		{`"yes".equals(x)`, `0 == x.compareTo("no")`, true},
		{`ok && x < 1`, `y && x >= 1`, true},
		{`x == 1 && y == 1`, `x == 2 || y == 2`, true},
		{`x == 1 || y == 1`, `x == 2`, false},
		{`x == 1 && ok`, `y == 2 && ok`, false},
		{`x.compareTo("a") == 1`, `x.compareTo("b") == 1`, false},
		{`x.compareTo("a") == 0`, `x == "a"`, false},
		{`x ?? ok`, `!ok`, false},
	} {
		a, b := must(expr.Compile(c.a)), must(expr.Compile(c.b))
		if expr.Disjoint(a, b) != c.want || expr.Disjoint(b, a) != c.want {
			t.Errorf("%s and %s: want %v", c.a, c.b, c.want)
		}
	}
}
