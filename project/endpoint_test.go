package project_test

import (
	"strings"
	"testing"
	"time"

	"castile/expr"
	"castile/value"
)

// servedReserve starts on line 10 of the shop's castile.yaml.
const servedReserve = `endpoints:
  legacy:
    wsdl: erp.wsdl
    operations:
      Reserve:
        process: order
        key: request.sku + "/" + request.quantity
        faults: {OutOfStock: {on: NoStock}}
      Notify:
        process: order
        input: {sku: request.sku, quantity: 1}
`

type jsonEnv struct{ *value.Object }

func (e jsonEnv) Lookup(name string) (value.Value, bool) { return e.Get(name), true }
func (jsonEnv) Now() time.Time                           { return time.Time{} }

func TestEndpointsMapByNameUnlessToldOtherwise(t *testing.T) {
	endpoint := clean(t, shop(t, fileSet{"castile.yaml": sample(t, "castile.yaml") + servedReserve})).Endpoints[0]
	reserve, notify := endpoint.Operations["Reserve"], endpoint.Operations["Notify"]
	if endpoint.Path != "/soap/legacy" || endpoint.OneWayStatus != 202 || notify.Output != nil || reserve.Faults[0].On != "NoStock" {
		t.Errorf("the endpoint is %+v", endpoint)
	}
	data, err := value.ParseJSON([]byte(`{"request": {"sku": "A1", "quantity": 2}, "id": "R7", "fault": {"message": "none left"}}`))
	must(t, err)
	for want, program := range map[string]*expr.Program{
		`{"sku":"A1","quantity":2}`: reserve.Input,
		`{"sku":"A1","quantity":1}`: notify.Input,
		`"A1/2"`:                    reserve.Key,
		`{"id":"R7"}`:               reserve.Output,
		`{"message":"none left"}`:   reserve.Faults[0].Detail,
	} {
		if got, err := program.Eval(jsonEnv{data.(*value.Object)}); err != nil || value.JSON(got) != want {
			t.Errorf("got %s (%v), want %s", value.JSON(got), err, want)
		}
	}
}

func TestMistakesInEndpoints(t *testing.T) {
	const wsdl = "wsdl: erp.wsdl"
	for _, c := range []struct{ old, new, want, part string }{
		{wsdl, wsdl + "\n    path: /soap/order", "11 path-taken", "the process order"},
		{wsdl, wsdl + "\n    path: /api/erp", "13 config-value", "outside /api"},
		{wsdl, wsdl + "\n    one_way_status: 204", "13 config-value", "202 or 200"},
		{"Notify:", "Notfy:", "18 unknown-operation", `did you mean "Notify"?`},
		{"process: order", "process: ordre", "15 unknown-process", `did you mean "order"?`},
		{"key: request.sku", "key: requst.sku", "16 unknown-name", `did you mean "request"?`},
		{"sku: request.sku,", "sku: request.skew,", "20 bad-formula", "skew"},
		{"quantity: 1", "quantity: [1]", "20 type-mismatch", "quantity"},
		{"quantity: 1", "quantity: 1, colour: 1", "20 unknown-field", "colour"},
		{"faults:", "output: {}\n        faults:", "17 missing-field", `required "id"`},
		{"OutOfStock", "OutOfStok", "17 unknown-fault", `did you mean "OutOfStock"?`},
		{"input:", "output: {}\n        input:", "18 config-value", "one-way"},
		{"        input: {sku: request.sku, quantity: 1}\n", "", "18 missing-field", `"quantity"`},
	} {
		t.Run(c.want+" "+c.part, func(t *testing.T) {
			config := sample(t, "castile.yaml") + strings.Replace(servedReserve, c.old, c.new, 1)
			wantFinding(t, load(t, shop(t, fileSet{"castile.yaml": config})), c.want, c.part)
		})
	}
}
