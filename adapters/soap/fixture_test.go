package soap_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/soap"
	"castile/task"
	"castile/value"
	"castile/wsdl"
)

const soap11 = "http://schemas.xmlsoap.org/soap/envelope/"

func envelope(header, body string) string {
	return `<s:Envelope xmlns:s="` + soap11 + `" xmlns:t="urn:shop"><s:Header>` + header + `</s:Header><s:Body>` + body + `</s:Body></s:Envelope>`
}

func ordered(id string) string { return `<t:OrderResponse><id>` + id + `</id></t:OrderResponse>` }

func fault(code, message string) string {
	return envelope("", `<s:Fault><faultcode>`+code+`</faultcode><faultstring>`+message+
		`</faultstring><detail><t:Shortage><left>3</left></t:Shortage></detail></s:Fault>`)
}

// An answer is what a test's service sends back. The zero status is 200.
type answer struct {
	status            int
	body, contentType string
}

func serve(t testing.TB, handle func(header http.Header, r *http.Request, body string) answer) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		a := handle(w.Header(), r, string(body))
		w.Header().Set("Content-Type", cmp.Or(a.contentType, "text/xml; charset=utf-8"))
		w.WriteHeader(cmp.Or(a.status, http.StatusOK))
		_, _ = io.WriteString(w, a.body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func always(t testing.TB, a answer) string {
	return serve(t, func(http.Header, *http.Request, string) answer { return a })
}

func shop(t testing.TB) adapters.Resolver {
	t.Helper()
	contract, err := wsdl.Load(os.DirFS("testdata"), "shop.wsdl")
	if err != nil {
		t.Fatal(err)
	}
	return adapters.Fixed(contract)
}

func connect(t testing.TB, settings adapters.Settings) *soap.Adapter {
	t.Helper()
	adapter, err := soap.New(&settings, shop(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { adapter.Close() })
	return adapter
}

func callOf(t testing.TB, operation, input string) *task.Call {
	t.Helper()
	v, err := value.ParseJSON([]byte(input))
	if err != nil {
		t.Fatal(err)
	}
	return &task.Call{ID: "i/1", Service: "shop", Operation: operation, Input: v}
}

// expect makes a call whose reply as JSON, fault message or message must contain want.
func expect(t *testing.T, a *soap.Adapter, call *task.Call, kind task.Kind, want string) task.Outcome {
	t.Helper()
	got := a.Call(t.Context(), call, time.Time{})
	said := got.Message + value.JSON(got.Reply)
	if got.Fault != nil {
		said += got.Fault.Message
	}
	if got.Kind != kind || !strings.Contains(said, want) {
		t.Errorf("%s: got %s %s, want %s %s", call.Operation, got.Kind, said, kind, want)
	}
	return got
}

func order(t *testing.T, a *soap.Adapter, kind task.Kind, want string) task.Outcome {
	t.Helper()
	return expect(t, a, callOf(t, "Order", `{"item": "bolt"}`), kind, want)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in %s", part, text)
		}
	}
}

func keepsNo(t *testing.T, o task.Outcome, secrets ...string) {
	t.Helper()
	kept := fmt.Sprint(string(o.Request), string(o.Response), o.Message, o.Warnings, o.Fault)
	for _, secret := range secrets {
		if strings.Contains(kept, secret) {
			t.Errorf("%s is kept in %s", secret, kept)
		}
	}
}
