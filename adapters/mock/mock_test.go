package mock_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"castile/adapters/mock"
	"castile/internal/testenv"
	"castile/value"
	"castile/wsdl"
)

const stock = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:t="urn:t" targetNamespace="urn:t">
<types><schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:t">
  <element name="Get"><complexType><sequence><element name="n" type="int"/></sequence></complexType></element>
  <element name="Got"><complexType><sequence>
    <element name="id" type="string" default="I"/>
    <element name="note" type="string" default="N" minOccurs="0" nillable="true"/>
    <choice><element name="bin" type="string" default="B"/><element name="dock" type="string"/></choice>
    <element name="line" maxOccurs="unbounded"><complexType><sequence>
      <element name="unit" type="string" default="EA"/><element name="price" type="decimal" default="1"/>
    </sequence></complexType></element>
  </sequence></complexType></element>
  <element name="Short"><complexType><sequence><element name="left" type="int" default="9"/></sequence></complexType></element>
</schema></types>
<message name="In"><part name="p" element="t:Get"/></message>
<message name="Out"><part name="p" element="t:Got"/></message>
<message name="Short"><part name="p" element="t:Short"/></message>
<portType name="T"><operation name="Get"><input message="t:In"/><output message="t:Out"/><fault name="Short" message="t:Short"/></operation></portType>
<binding name="B" type="t:T"><s:binding/><operation name="Get">
  <input><s:body/></input><output><s:body/></output><fault name="Short"><s:fault name="Short"/></fault>
</operation></binding>
<service name="S"><port name="P" binding="t:B"><s:address location="unset"/></port></service>
</definitions>`

const sample = `{"id":"I","note":"N","bin":"B","line":[{"unit":"EA","price":1}]}`

func build(t *testing.T, text string) (*mock.Service, *wsdl.Operation, error) {
	t.Helper()
	contract, err := wsdl.Parse("stock.wsdl", []byte(stock))
	if err != nil {
		t.Fatal(err)
	}
	script, err := mock.ParseScript([]byte(text))
	if err != nil {
		return nil, nil, err
	}
	service, err := mock.New(contract, script)
	return service, contract.Operations()[0], err
}

// serve returns a function that calls Get with the text of n, and describes the answer.
func serve(t *testing.T, script string) (*mock.Service, func(ctx context.Context, n string) string) {
	t.Helper()
	service, operation, err := build(t, script)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	return service, func(ctx context.Context, n string) string {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, strings.NewReader(
			`<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body><t:Get xmlns:t="urn:t"><n>`+n+`</n></t:Get></e:Body></e:Envelope>`))
		response, err := server.Client().Do(request)
		if err != nil {
			return "no answer"
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		decoded, err := operation.DecodeResponse(body, response.Header.Get("Content-Type"), wsdl.ReadOptions{Strict: true})
		switch {
		case err != nil:
			return "status " + strconv.Itoa(response.StatusCode)
		case decoded.Fault != nil:
			return decoded.Fault.Error() + " " + value.JSON(decoded.Fault.Detail)
		}
		return value.JSON(decoded.Output)
	}
}

func TestRules(t *testing.T) {
	for rule, want := range map[string]string{
		`{}`:                                 sample,
		`{when: request.n > 2, status: 503}`: sample,
		`{when: request.n > 1, status: 503}`: "status 503",
		`{drop: true}`:                       "no answer",
		`{reply: {id: 0010, note: null}}`:    `{"id":"0010","note":null,"bin":"B","line":[{"unit":"EA","price":1}]}`,
		`{reply: {note: =undefined, line: [{price: 1.10}, {price: =request.n * 0.10}]}}`: `{"id":"I","bin":"B","line":[{"unit":"EA","price":1.10},{"unit":"EA","price":0.20}]}`,
		`{reply: {dock: D}}`: `{"id":"I","dock":"D","line":[{"unit":"EA","price":1}]}`,
		`{fault: Short}`:     `Server: Short {"left":9}`,
		`{fault: {name: Short, detail: {left: =request.n}}}`: `Server: Short {"left":2}`,
		`{fault: {code: Client.Auth, message: who}}`:         `Client.Auth: who null`,
	} {
		_, get := serve(t, "Get: "+rule)
		if got := get(t.Context(), "2"); got != want {
			t.Errorf("%s:\n got %s\nwant %s", rule, got, want)
		}
	}
}

func TestRulesAreUsedUpInOrderAndCallsAreKept(t *testing.T) {
	service, get := serve(t, "Get: [{times: 2, status: 503}, {times: 1, status: 429}]")
	for i, want := range []string{"status 503", "status 503", "status 429", sample} {
		if got := get(t.Context(), strconv.Itoa(i)); got != want {
			t.Errorf("call %d: got %s, want %s", i, got, want)
		}
	}
	if got := get(t.Context(), "many"); !strings.HasPrefix(got, "Client: n") {
		t.Errorf("the fault does not name the field: %s", got)
	}
	var seen []string
	for _, call := range service.Calls() {
		seen = append(seen, call.Operation+value.JSON(call.Request)+string(call.Answer))
	}
	if got, want := strings.Join(seen, " "), `Get{"n":0}status Get{"n":1}status Get{"n":2}status Get{"n":3}reply Get{}refused`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestADelayedCallIsSeenBeforeItIsAnswered(t *testing.T) {
	service, get := serve(t, "Get: {delay: 1h}")
	ctx, cancel := context.WithCancel(t.Context())
	service.Observe = func(mock.Call) { time.AfterFunc(20*time.Millisecond, cancel) }
	if got := get(ctx, "1"); got != "no answer" {
		t.Errorf("got %s before the delay was over", got)
	}
}

func TestMistakesShowBeforeServing(t *testing.T) {
	for script, want := range map[string]string{
		"Gett: {}":                          `did you mean "Get"`,
		"Get:\n- {}\n- {dely: 1s}":          `line 3: unknown key "dely"`,
		"Get: {delay: 5}":                   "with its unit",
		"Get: {times: 0}":                   "whole number",
		"Get: {when: request.m > 1}":        `"m"`,
		"Get: {when: 'a +'}":                "line 1",
		"Get: {fault: Shrt}":                `did you mean "Short"`,
		"Get: {reply: {idd: x}}":            "idd",
		"Get: {reply: {line: {price: x}}}":  "price",
		"Get: {reply: {id: x}, drop: true}": "only one of",
		"Get: {}\nGet: {}":                  "twice",
	} {
		if _, _, err := build(t, script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", script, err, want)
		}
	}
}

func TestEveryOperationInTheCorpusIsAnswered(t *testing.T) {
	manifest, err := os.ReadFile(testenv.Corpus(t, "wsdl/MANIFEST.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		entry, _, _ := strings.Cut(row, "\t")
		contract, err := wsdl.Load(os.DirFS(testenv.Corpus(t, "wsdl")), entry)
		if err != nil {
			t.Fatal(err)
		}
		service, _ := mock.New(contract, nil)
		for _, operation := range contract.Operations() {
			if problem := exchangeSample(service, operation); problem != nil {
				t.Errorf("%s: %s: %v", entry, operation.ID, problem)
			}
		}
	}
}

func exchangeSample(service http.Handler, operation *wsdl.Operation) error {
	message, err := operation.EncodeRequest(operation.Input.Sample(), wsdl.WriteOptions{})
	if err != nil {
		return err
	}
	body, contentType := message.Pack()
	request, recorder := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("SOAPAction", message.SOAPAction())
	service.ServeHTTP(recorder, request)
	if operation.OneWay() && recorder.Code == http.StatusAccepted {
		return nil
	}
	response, err := operation.DecodeResponse(recorder.Body.Bytes(), recorder.Header().Get("Content-Type"), wsdl.ReadOptions{Strict: true})
	if err == nil && response.Fault != nil {
		return response.Fault
	}
	return err
}
