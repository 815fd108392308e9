package wsdl

import (
	"testing"

	"pgregory.net/rapid"

	"castile/value"
)

func record(fields ...value.Field) *value.Type {
	return &value.Type{Kind: value.RecordKind, Fields: fields}
}

func listOf(item *value.Type) *value.Type { return &value.Type{Kind: value.ListKind, Item: item} }

func generate(t testing.TB, shape *value.Type) (*Contract, *Operation) {
	t.Helper()
	data, err := Generate(Description{Name: "Order & Co", Namespace: "urn:t", Address: "http://localhost/?a&b", Operations: []OperationDescription{
		{Name: "Op", Input: shape, Output: shape, Faults: []FaultDescription{{Name: "Late", Detail: shape}}},
		{Name: "Notify", OneWay: true, Faults: []FaultDescription{{Name: "Late", Detail: shape}}},
	}})
	check(t, err)
	c, o := load(t, string(data))
	if len(c.Warnings) > 0 || len(c.Ports()) != 2 {
		t.Fatalf("%d ports, warnings %v", len(c.Ports()), c.Warnings)
	}
	return c, o
}

func echoed(t testing.TB, c *Contract, o *Operation, input *value.Object) *value.Object {
	t.Helper()
	m, err := o.EncodeRequest(input, WriteOptions{})
	check(t, err)
	request, err := c.ReadRequest(m.Envelope, "", "", ReadOptions{Strict: true})
	check(t, err)
	return request.Input
}

func TestGeneratedContract(t *testing.T) {
	integer, tree := &value.Type{Kind: value.IntegerKind}, record()
	tree.Fields = []value.Field{{Name: "kids", Type: listOf(tree)}}
	c, o := generate(t, record(
		value.Field{Name: "1st <item>", Type: &value.Type{Kind: value.StringKind, Values: []string{"a\n", "b"}}, Required: true},
		value.Field{Name: "ids", Type: listOf(integer), Required: true},
		value.Field{Name: "grid", Type: listOf(listOf(integer))}, value.Field{Name: "tree", Type: tree}, value.Field{Name: "any"},
	))
	const input = `{"1st <item>":"a\n","grid":[[1],[]],"tree":{"kids":[{}]},"any":null,"ids":[]}`
	wantJSON(t, echoed(t, c, o, object(t, input)), input)
	wantText(t, encode(t, o, `{"1st <item>":"b","ids":[1,2]}`), `<t:_x0031_st_x0020__x003C_item_x003E_>b<`, `<t:ids>1</t:ids><t:ids>2</t:ids>`)
	roundTrip(t, c, o)
	if n, err := lint(t, c); err != nil || n != 3 {
		t.Errorf("xmllint passed %d envelopes: %v", n, err)
	}
}

func TestRequiredNotNull(t *testing.T) {
	shape := record(value.Field{Name: "must", Required: true}, value.Field{Name: "may"})
	data, err := Generate(Description{Namespace: "urn:t", Operations: []OperationDescription{{Name: "Op", Input: shape, Output: shape, RequiredNotNull: true}}})
	check(t, err)
	c, o := load(t, string(data))
	_, err = c.ReadRequest(envelope11("", op(`<must xsi:nil="true"/>`)), "", "", ReadOptions{Strict: true})
	wantError(t, err, "must: cannot be nil")
	wantJSON(t, echoed(t, c, o, object(t, `{"must":1,"may":null}`)), `{"must":1,"may":null}`)
	_, err = o.EncodeResponse(object(t, `{"must":null}`), WriteOptions{})
	check(t, err)
}

func TestGenerateRefusesUnusableNames(t *testing.T) {
	for want, operations := range map[string][]OperationDescription{
		`"a b" cannot name`: {{Name: "a b"}}, "both be called RunResponse": {{Name: "Run"}, {Name: "RunResponse"}},
	} {
		_, err := Generate(Description{Namespace: "urn:t", Operations: operations})
		wantError(t, err, want)
	}
}

func anyValue(t *rapid.T, depth int) value.Value {
	text := rapid.StringMatching(`(|a|Op|item|@a|@|#|_x|_x0020_|0020|_| |<&|é|\{urn:o\}|\{urn:t\}|\{\}|\r\n){0,3}`)
	switch kind := rapid.IntRange(0, min(5, 7-depth)).Draw(t, "kind"); kind {
	case 0:
		return value.Null{}
	case 1:
		return value.Bool(true)
	case 2:
		return rapid.SampledFrom([]value.Number{"0", "-1.50", "3000000000", "100000000000000000000"}).Draw(t, "number")
	case 3:
		return value.String(text.Draw(t, "string"))
	case 4:
		list := value.List{}
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			list = append(list, anyValue(t, depth+1))
		}
		return list
	}
	members := value.NewObject(0)
	for range rapid.IntRange(0, 3).Draw(t, "members") {
		members.Set(text.Draw(t, "key"), anyValue(t, depth+1))
	}
	return members
}

func TestAnyTypeRoundTripsEveryValue(t *testing.T) {
	c, o := generate(t, record(value.Field{Name: "any"}))
	rapid.Check(t, func(r *rapid.T) {
		input := value.ObjectOf(value.Member{Key: "any", Value: anyValue(r, 0)})
		if got := echoed(t, c, o, input); !value.Equal(got, input) {
			r.Fatalf("%s\ncame back as %s", value.JSON(input), value.JSON(got))
		}
	})
}
