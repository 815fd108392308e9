package expr_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"castile/expr"
	"castile/value"
)

// Changing in place must never show. A round trip through JSON after each statement leaves nothing owned or shared.
func TestAssigningInPlaceIsAsIfItCopied(t *testing.T) {
	statements := []string{
		"X.l[0].v = N", "X.l[1] = Y.l[0]", "X.l[1].v++", "X.l = Y.l", "X = Y", "X.o = Y.l[1]", "X.l[0] = Y.o", "X.o.v += N",
		"X.l.push({v: N})", "X.l[X.l.length] = Y.o", "X.l = Y.l.slice(0, 2)", "X.l.length = 2", "X = {...Y}", "X.l = Y.l.map(i => i)",
		"X.o = values(Y)[1]", "X.o = Y.l.get(0)", "for (const i of Y.l) X.o = i", "X.o = X.l[0] = Y.o", "X.l[0].w = Y.o", "delete X.o.w",
	}
	const start = "var a = {l: [{v: 0}, {v: 1}], o: {v: 2}}, b = a; order = a;"
	random := rand.New(rand.NewPCG(1, 1))
	name := func() string { return []string{"a", "b", "order"}[random.IntN(3)] }
	for range 300 {
		var lines []string
		for n := range 25 {
			lines = append(lines, strings.NewReplacer("X", name(), "Y", name(), "N", fmt.Sprint(n)).Replace(statements[random.IntN(len(statements))]))
		}
		run := func(between string) string {
			return value.JSON(must(must(expr.CompileScript(start + strings.Join(lines, between) + "; [a, b, order]")).Eval(data())))
		}
		copying := "; a = JSON.parse(JSON.stringify(a)); b = JSON.parse(JSON.stringify(b)); order = JSON.parse(JSON.stringify(order));"
		if got, want := run("; "), run(copying); got != want {
			t.Fatalf("%s\ngave %s\nwant %s", strings.Join(lines, "; "), got, want)
		}
	}
}
