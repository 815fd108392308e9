package model_test

import (
	"fmt"
	"strings"
	"testing"

	"castile/engine/model"
	"castile/finding"
	"castile/internal/sketch"
	"castile/value"
	"castile/xpdl"
)

const shop = `
	operation erp.Price request[sku: string, quantity: integer, rush?: boolean] reply[amount: decimal, currency: string] faults=OutOfStock,Closed detail[left: integer]
	application price params[in article: string, in count: integer, out cost: decimal]
	data item: string
	data qty: integer
	data total: decimal
	data lines: list(string)
	data order: {sum?: decimal}
	`

const shopData = `{"item": "nut", "qty": 3, "total": 1, "lines": ["x"], "reply": {"amount": 4.50, "currency": "EUR"}}`

func TestCallMappings(t *testing.T) {
	const request = `{"sku":"nut","quantity":3}`
	for _, c := range []struct{ name, text, input, output string }{
		{"by position", "a: tool price[item, qty, total]|bind price call=erp.Price", request, "total=4.50"},
		{"by the XPDL, with no formal parameters", "application ws wsdl=erp.Price|a: tool ws[item, qty, false, total, item]",
			`{"sku":"nut","quantity":3,"rush":false}`, `total=4.50 item="EUR"`},
		{"by formal parameters", "a: tool price[item, qty + 1, order.sum]|bind main/price call=erp.Price in[{sku: article, quantity: count - 1}] out[cost = reply.amount * count]",
			request, "order.sum=18.00"},
		{"the activity over its application", "a: tool price[item, qty, total]|bind price call=erp.Price out[cost = 1]|bind main/a in[{sku: 'bolt', quantity: count}]",
			`{"sku":"bolt","quantity":3}`, "total=1"},
		{"past a wrong actual parameter", "a: tool price[itme, qty]|bind price call=erp.Price in[{sku: item, quantity: count}] out[total = reply.amount]", request, "total=4.50"},
		{"past a wrong one that hides the field", "application p params[in item, in qty, out total]|a: tool p[itme, qty, totl]|" +
			"bind p call=erp.Price in[{sku: item, quantity: qty}] out[total = reply.amount]", request, "total=4.50"},
	} {
		t.Run(c.name, func(t *testing.T) {
			call := node(t, process(t, shop+strings.ReplaceAll(c.text, "|", "\n")), "a").Call
			equal(t, "operation", call.Service+"."+call.Operation, "erp.Price")
			equal(t, "input", eval(t, call.Input, data(t, shopData)), c.input)
			equal(t, "output", assigned(t, call.Output, data(t, shopData)), c.output)
		})
	}
}

func TestScriptStandsInForAnApplication(t *testing.T) {
	a := node(t, process(t, shop+"a: tool price[item, qty, total]\nbind price script[count = count * 2; var cost = count + 0.5; item = article + '!']"), "a")
	_, writes, err := a.Script.Program.Run(data(t, shopData))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "writes", value.JSON(value.ObjectOf(writes...)), `{"item":"nut!","total":6.5}`)
}

func TestSeveralToolsRunInOrder(t *testing.T) {
	a := node(t, process(t, shop+"application log\na: tool price[item, qty, total] log\nbind price call=erp.Price\nbind log human"), "a")
	first, second := a.Body.Starts[0], a.Body.Starts[0].Out[0].To
	equal(t, "kinds", fmt.Sprint(a.Kind, first.Kind, second.Kind), fmt.Sprint(model.Block, model.Invoke, model.Human))
	equal(t, "hidden", first.Hidden && second.Hidden, true)
}

func TestSubflowParameters(t *testing.T) {
	const child = "\nprocess child\nout amount: decimal\ninout qty: integer\nb"
	for text, want := range map[string]string{
		"a: subflow child args[total, qty]":                                 `{"qty":3} total=4.50 qty=7`,
		"a: subflow child in[{qty: qty * 2}] out[total = reply.qty]":        `{"qty":6} total=7`,
		"a: subflow gone args[total, qty]\nbind main/a subflow=child":       `{"qty":3} total=4.50 qty=7`,
		"a: subflow child async args[total, qty]\nbind main/a in[{qty: 1}]": `{"qty":1} `,
	} {
		e := data(t, `{"qty": 3, "reply": {"amount": 4.50, "qty": 7}}`)
		call := node(t, process(t, shop+text+child), "a").Subflow
		equal(t, text, eval(t, call.Input, e)+" "+assigned(t, call.Output, e), want)
	}
}

func TestLookup(t *testing.T) {
	lookup := node(t, process(t, `
		operation erp.Post request[ref: string] reply[id: string] lookup=Find ask[{key: request.ref}] found[reply.n > 0] result[{id: call.id}] resend
		a: call erp.Post in[{ref: call.id}]`), "a").Call.Lookup
	e := data(t, `{"request": {"ref": "r"}, "reply": {"n": 1}, "call": {"id": "c"}}`)
	equal(t, "look-up", fmt.Sprint(lookup.Operation, eval(t, lookup.Input, e), eval(t, lookup.Found, e), eval(t, lookup.Result, e), lookup.Resend),
		`Find{"key":"r"}true{"id":"c"}true`)
}

func TestMistakesAreFound(t *testing.T) {
	const call = "a: call erp.Price in[{sku: item, quantity: qty}] "
	for _, c := range []struct{ text, code, message string }{
		{"a -[qtty > 1]-> b", "unknown-name", `(did you mean "qty"?); correct it, or write it in castile.yaml as ` + "`conditions: {main/a-b: ...}`"},
		{"a: script[Process.save(item)]", "unknown-name", "`bindings: {main/a: {script: ...}}`"},
		{"a: script[fault.code = item]", "bad-target", "not a data field"},
		{"a: task after[totl = 1]", "unknown-name", `"total"`},
		{"a: task after[qty = 1.5]", "type-mismatch", "1.5"},
		{"a: auto", "unbound", "`bindings: {main/a: {call: service.Operation}}`"},
		{"a: tool missing", "unbound", "does not declare"},
		{"a: subflow nowhere", "unbound", `"nowhere"`},
		{"a: call erp.Price in[{sku: item, quantty: qty}]", "type-mismatch", `did you mean "quantity"`},
		{"a: call erp.Price in[{sku: item}]", "type-mismatch", `"quantity" is missing`},
		{"a: call erp.Price", "missing-field", `"sku", "quantity"`},
		{"a: call erp.Price in[{sku: lines, quantity: qty}]", "type-mismatch", "list"},
		{call + "out[total = reply.amont]", "bad-formula", `did you mean "amount"`},
		{call + "error[Refused: reply.curency == 'X']", "bad-formula", `did you mean "currency"`},
		{call + "|a -!OutOfStok-> b", "unknown-exception", `did you mean "OutOfStock"`},
		{"b: script[qty = fault.detail.lef]|" + call + "|a -!outofstock-> b", "bad-formula", `did you mean "left"`},
		{call + "|e: on a error=OutOfStock|b: script[qty = fault.detail.lef]|e -> b", "bad-formula", `did you mean "left"`},
		{`a: call erp.Price in[{sku: item, quantity: "many"}]`, "type-mismatch", `quantity: expected an integer, found "many"`},
		{`a: call erp.Price in[{sku: item, quantity: qty > 1 ? "many" : "few"}]`, "type-mismatch", "expected an integer"},
		{"a: subflow main async instance=qty", "type-mismatch", "id is text"},
		{"a: subflow main async instance=itme", "unknown-name", `did you mean "item"`},
		{"a: tool price[item]|bind price call=erp.Price", "wrong-parameters", "passes 1 actual parameters"},
		{"application ws wsdl=erp.Price|a: tool ws[item, qty, true, total, item, item]", "wrong-parameters", "places for 2"},
		{"a: human deadline[Late: 1 day]|a -!Lates-> b", "unhandled-deadline", `did you mean "Lates"`},
		{"a: task each[item]", "type-mismatch", "whole number or a list"},
		{"a: task each[lines] as=line collect[line] into=total", "type-mismatch", "name a list"},
		{"a: quorum=3|b, c -> a", "bad-quorum", "from 1 to 2"},
		{"operation erp.Post request[ref: string] lookup=Find ask[request.rf] found[true]|a: call erp.Post in[{ref: item}]", "bad-formula", "look-up for Post"},
		{"reserve: auto|bind main/reserv skip", "unknown-binding", `did you mean "main/reserve"`},
		{"a: auto name=Reserve|bind main/Reserve skip", "unknown-binding", `did you mean "main/a"`},
		{"a -> b|condition main/a-c [true]", "unknown-condition", `did you mean "main/a-b"`},
		{"a: auto|bind main/a skip human", "binding-conflict", "human and skip"},
		{"a: human|bind main/a timer[PT1H]", "binding-misplaced", "a timer event"},
		{"a: auto|bind main/a subflow=mian", "unknown-process", `did you mean "main"`},
		{"data n: integer = lots|a", "bad-initial-value", "lots"},
	} {
		if _, findings := sketch.Check(t, shop+strings.ReplaceAll(c.text, "|", "\n")); !mentions(findings, c.code, c.message) {
			t.Errorf("%s: want %s with %q, got %v", c.text, c.code, c.message, findings)
		}
	}
}

func TestSoundBindingsHaveNoFindings(t *testing.T) {
	for _, text := range []string{
		"a: call erp.Price each[lines] as=line in[{sku: line + call.id + instance.id, quantity: loopCounter}] collect[reply.currency] into=lines",
		"b: block {|a: human deadline[Late: 1 day]|}|c: task after[item = fault.message]|b -!late-> c",
		`a: call erp.Price in[{sku: item, quantity: qty > 1 ? "2" : "none", rush: "xtrue".slice(qty)}]`,
		"a: call erp.Price in[{sku: item, quantity: qty}]|b: script[qty = fault.detail.hours]|a -!OutOfStock-> b|a -!Closed-> b",
		"a: task each[3] flowif[not english at all]|bind main/a when[loopCounter == 1]",
		"a: subflow main async instance=item",
		"a: receive Paid key[item] out[total = message.sum]",
		"a: script[Process.save(item)]|bind main/a skip",
		"a: tool missing[nothing]|bind missing human",
		"a: catch timer[20/04/09]|bind main/a timer[2009-04-20]",
		"a -[not approved yet]-> b|condition main/a-b [qty > 1]",
		"a: human deadline[Late: 1 day]|a -> b, c|condition main/a-c [exception Late]",
		"a: human|b: on a timer[PT1H]",
		"a: block each[lines] as=line {|b: block each[2] as=n {|c: script[item = line + n]|c -[line == item]-> d|}|}",
		"refund: script[item = line]|a: task each[lines] as=line undo=refund",
		"a: call erp.Any each[lines] until[reply.enough]|b: call erp.Any after[item = reply.name]",
		"a: human deadline[Late: soon]|a -!-> b|bind main/a deadline[Late: 1 day]",
	} {
		if _, findings := sketch.Check(t, shop+strings.ReplaceAll(text, "|", "\n")); len(findings) > 0 {
			t.Errorf("%s: got %v", text, findings)
		}
	}
}

func TestTreeFindingsPointAtTheirOwnLines(t *testing.T) {
	s, err := sketch.Parse(shop + "a: call erp.Price")
	if err != nil {
		t.Fatal(err)
	}
	leaf := func(line int, name, text string) model.NamedSource {
		at := finding.Pos{File: sketch.SettingsFile, Line: line}
		return model.NamedSource{Name: name, Pos: at, Source: &model.Source{Pos: at, Text: text}}
	}
	list := leaf(4, "rush", "")
	list.Source.Items = []*model.Source{leaf(5, "", "true").Source}
	s.Settings.Bindings[0].Input = &model.Source{Pos: finding.Pos{File: sketch.SettingsFile, Line: 1},
		Fields: []model.NamedSource{leaf(2, "skew", "item"), leaf(3, "quantity", "order"), list}}
	_, findings, err := s.Compile()
	var got []string
	for _, f := range findings {
		got = append(got, fmt.Sprint(f.Line, " ", f.Code))
	}
	equal(t, "findings", fmt.Sprint(got, err), "[1 missing-field 2 unknown-field 3 type-mismatch 4 type-mismatch] <nil>")
}

func TestGapsAndTheirSeverity(t *testing.T) {
	pkg := importEdited(t, shop+`
		a: auto
		b: tool price[item, qty, total]
		c: tool price[item, qty, total]
		d: script[vendor.call()] deadline[Late: tomorrow]
		g: xor
		a -[very urgent]-> b -> c -> d -> g -"Yes"-> e
		d -!-> e
		g -"No"-> f`)
	definition, findings := model.Compile([]*xpdl.Package{pkg}, model.Settings{})
	var gaps []string
	for _, gap := range definition.Gaps {
		gaps = append(gaps, fmt.Sprintf("%s %s %s %s %q %v %v", gap.Kind, gap.Key, gap.Setting, gap.Entry, gap.Text, gap.Parameters, gap.Exits))
	}
	equal(t, "gaps", strings.Join(gaps, "\n"), `condition main/a-b   "very urgent" [] []
step main/a call  "" [] []
application price call  "" [{article 1 string} {count 1 integer} {cost 2 decimal}] []
formula main/d script  "vendor.call()" [] []
formula main/d deadlines Late "tomorrow" [] []
choice main/g   "" [] [{main/g-e Yes e } {main/g-f No f }]`)
	equal(t, "errors when deploying", len(findings.Errors()), 5)
	_, findings = model.Compile([]*xpdl.Package{pkg}, model.Settings{Rehearsal: true})
	equal(t, "errors when rehearsing", len(findings.Errors()), 0)
}
