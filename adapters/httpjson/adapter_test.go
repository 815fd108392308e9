package httpjson_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/httpjson"
	. "castile/adapters/signature/signaturetest" //nolint:revive // reads as the test's own vocabulary
	"castile/task"
	"castile/value"
)

const contract = `
Stock:
  method: get
  path: /stock/{sku}?plant={plant}&v=2
  input: {sku: string, optional plant: string, optional bins: [integer]}
  output: {price: decimal, optional lines: [{id: integer}]}
  faults: {404: NoSuchItem}
Order:
  path: /customers/{customer}/orders
  headers: {Idempotency-Key: key}
  input: {customer: string, optional key: string, total: decimal, optional note: string}
  output: {ids: [integer]}
`

func serve(t *testing.T, handler http.HandlerFunc) adapters.Adapter {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	settings := &adapters.Settings{Endpoint: server.URL + "/api/?api_key=key-in-url", Auth: &adapters.Auth{Bearer: "bearer-secret"}}
	adapter, err := httpjson.New(settings, adapters.Fixed(Parse[httpjson.Contract](t, contract)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { adapter.Close() })
	return adapter
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestValuesStayInTheirPlace(t *testing.T) {
	seen := make(chan string, 1)
	adapter := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- strings.TrimSpace(fmt.Sprintf("%s %s %s %s", r.Method, r.RequestURI, body, r.Header.Get("Idempotency-Key")))
	})
	for _, c := range []struct{ operation, input, want string }{
		{"Stock", `{"sku": "../a b?c#ü", "plant": "x&y=+ {sku}", "bins": [1, 2]}`,
			"GET /api/stock/..%2Fa%20b%3Fc%23%C3%BC?api_key=key-in-url&plant=x%26y%3D%2B%20%7Bsku%7D&v=2&bins=1&bins=2"},
		{"Stock", `{"sku": "a"}`, "GET /api/stock/a?api_key=key-in-url&v=2"},
		{"Order", `{"customer": "7", "key": "k1", "total": 12345678901234567.890, "note": null}`,
			`POST /api/customers/7/orders?api_key=key-in-url {"total":12345678901234567.890,"note":null} k1`},
	} {
		Expect(t, Call(t, adapter, c.operation, c.input), task.Replied, "{}")
		if got := <-seen; got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestNothingIsSentForABadCall(t *testing.T) {
	adapter := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") })
	Expect(t, Call(t, adapter, "Stock", `{"sku": ".."}`), task.Refused, "would change the path")
	Expect(t, Call(t, adapter, "Stock", `{"sku": ""}`), task.Refused, "would change the path")
	Expect(t, Call(t, adapter, "Stock", `{}`), task.Refused, "sku")
	Expect(t, Call(t, adapter, "Stok", `{}`), task.Refused, `did you mean "Stock"`)
	Expect(t, Call(t, adapter, "Order", `{"customer": "7", "total": 1, "key": "a\r\nX: y"}`), task.Refused, "line break")
	Expect(t, adapter.Call(t.Context(), NewCall(t, "Stock", `{"sku": "a"}`), time.Now().Add(-time.Second)), task.Lapsed, "")
}

func TestOutcomes(t *testing.T) {
	const stock, order = `{"sku": "a"}`, `{"customer": "7", "total": 1}`
	for _, c := range []struct {
		operation, input string
		status           int
		body             string
		kind             task.Kind
		want             string
	}{
		{"Stock", stock, 200, "\ufeff" + `{"price": "0.10", "extra": 1, "lines": [{"id": 9007199254740993}]}`, task.Replied, `{"price":0.10,"lines":[{"id":9007199254740993}]}`},
		{"Order", order, 201, `[1]`, task.Replied, `{"ids":[1]}`},
		{"Stock", stock, 404, `{}`, task.Faulted, "NoSuchItem"},
		{"Order", order, 404, ``, task.Unsent, "404"},
		{"Order", order, 500, `oops`, task.InDoubt, "oops"},
		{"Order", order, 200, `<html>`, task.InDoubt, "not JSON"},
	} {
		Expect(t, Call(t, serve(t, answer(c.status, c.body)), c.operation, c.input), c.kind, c.want)
	}
	Expect(t, Call(t, serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "Order", order), task.InDoubt, "")
}

func TestAReplyThatDoesNotFitIsKeptWithAWarning(t *testing.T) {
	outcome := Call(t, serve(t, answer(200, `{"lines": [{"id": "x"}]}`)), "Stock", `{"sku": "a"}`)
	Expect(t, outcome, task.Replied, `{"lines":[{"id":"x"}]}`)
	if got := strings.Join(outcome.Warnings, "; "); !strings.Contains(got, "reply.price: missing") || !strings.Contains(got, "reply.lines[0].id") {
		t.Errorf("warnings: %s", got)
	}
}

func TestAFaultCarriesTheBodyButNoSecret(t *testing.T) {
	outcome := Call(t, serve(t, answer(404, `{"detail": "none for bearer-secret"}`)), "Stock", `{"sku": "a"}`)
	if want := "none for " + adapters.Redacted; outcome.Fault.Message != want {
		t.Errorf("message %q, want %q", outcome.Fault.Message, want)
	}
	kept := fmt.Sprintf("%s %s %s %s", outcome.Request, outcome.Response, outcome.Message, value.JSON(outcome.Fault.Detail))
	if strings.Contains(kept, "bearer-secret") || strings.Contains(kept, "key-in-url") || !strings.Contains(kept, "GET /api/stock/a") {
		t.Errorf("kept: %s", kept)
	}
}

func TestValidate(t *testing.T) {
	for text, want := range map[string]string{
		`{method: FETCH}`:                          "method:",
		`{path: "/a/{sk}", input: {sku: string}}`:  `did you mean "sku"`,
		`{path: "/a/{"}`:                           "no partner",
		`{path: "http://other/a"}`:                 "follows the endpoint",
		`{path: "/größe"}`:                         "percent-encoded",
		`{headers: {Host: a}, input: {a: string}}`: "headers.Host",
		`{faults: {200: Fine}}`:                    "faults.200",
	} {
		if err := Parse[httpjson.Operation](t, text).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
