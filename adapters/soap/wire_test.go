package soap_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/soap"
	"castile/task"
	"castile/value"
)

// onTheWire returns the bytes of a small request, which an http.Server would tidy up.
func onTheWire(t *testing.T, settings adapters.Settings, call *task.Call) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	received := make(chan string, 1)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			data := make([]byte, 16<<10)
			n, _ := conn.Read(data)
			received <- string(data[:n])
		}
	}()
	settings.Endpoint = "http://" + listener.Addr().String()
	if got := connect(t, settings).Call(t.Context(), call, time.Time{}); got.Kind != task.InDoubt {
		t.Fatalf("got %s %s", got.Kind, got.Message)
	}
	return <-received
}

func TestActionFollowsTheBinding(t *testing.T) {
	for operation, want := range map[string]string{
		"Order":      "Content-Type: text/xml; charset=utf-8\r\nSOAPAction: \"urn:shop/place\"\r\n",
		"Notify":     "Content-Type: text/xml; charset=utf-8\r\nSOAPAction: \"\"\r\n",
		"v12/Order":  "Content-Type: application/soap+xml; charset=utf-8; action=\"urn:shop/place\"\r\n\r\n",
		"v12/Notify": "Content-Type: application/soap+xml; charset=utf-8\r\n\r\n",
	} {
		contains(t, onTheWire(t, adapters.Settings{}, callOf(t, operation, `{}`)), want, "Content-Length: ")
	}
}

func TestFaultIsFoundUnderAnyStatus(t *testing.T) {
	for _, status := range []int{200, 400, 403, 404, 500, 503} {
		a := connect(t, adapters.Settings{Endpoint: always(t, answer{status: status, body: fault("s:Client", "none left")})})
		f := order(t, a, task.Faulted, "none left").Fault
		if f == nil || !slices.Equal(f.Names, []string{"OutOfStock", "Shortage", "Client"}) || value.JSON(f.Detail) != `{"left":3}` {
			t.Errorf("%d: %+v", status, f)
		}
	}
}

func TestAnswersThatAreNoReply(t *testing.T) {
	whole := envelope("", ordered("7"))
	for _, c := range []struct {
		answer
		want           string
		twoWay, oneWay task.Kind
	}{
		{answer{status: 500}, "500", task.InDoubt, task.InDoubt},
		{answer{status: 202}, "empty", task.InDoubt, task.Replied},
		{answer{body: "<html>Please sign in</html>", contentType: "text/html"}, "Please sign in", task.InDoubt, task.Replied},
		{answer{body: whole[:len(whole)-9]}, "not a SOAP message", task.InDoubt, task.Replied},
		{answer{status: 500, body: whole}, "500", task.InDoubt, task.InDoubt},
		{answer{status: 404, body: whole}, "reply, but with HTTP 404", task.InDoubt, task.Unsent},
		{answer{body: fault("s:Server", "\x01")}, "control character", task.InDoubt, task.InDoubt},
		{answer{status: 302}, "302", task.InDoubt, task.InDoubt},
		{answer{status: 404, body: "gone"}, "gone", task.Unsent, task.Unsent},
		{answer{status: 401, body: fault("s:Client", "who?")}, "401", task.Unsent, task.Unsent},
	} {
		a := connect(t, adapters.Settings{Endpoint: always(t, c.answer)})
		if got := order(t, a, c.twoWay, c.want); string(got.Response) != c.body || len(got.Request) == 0 {
			t.Errorf("kept %q and %q", got.Request, got.Response)
		}
		expect(t, a, callOf(t, "Notify", `{}`), c.oneWay, "")
	}
}

func TestWhatCannotBeSentIsRefused(t *testing.T) {
	a := connect(t, adapters.Settings{})
	expect(t, a, callOf(t, "Ordre", `{}`), task.Refused, "Order")
	expect(t, a, callOf(t, "Order", `{"iten": 1}`), task.Refused, "iten")
	expect(t, a, callOf(t, "Order", `[]`), task.Refused, "must be an object")
	order(t, a, task.Refused, "set the endpoint")
	text, err := a.Envelope(t.Context(), callOf(t, "Order", `{"item": "a<b"}`))
	if err != nil {
		t.Fatal(err)
	}
	contains(t, string(text), "<item>a&lt;b</item>")
}

func TestCharsetsAndControlCharacters(t *testing.T) {
	latin := envelope("", ordered("Gr\xf6\xdfe"))
	order(t, connect(t, adapters.Settings{Endpoint: always(t, answer{body: latin, contentType: "text/xml; charset=ISO-8859-1"})}), task.Replied, "Größe")
	mislabelled := always(t, answer{body: latin})
	got := order(t, connect(t, adapters.Settings{Endpoint: mislabelled, Charset: "windows-1252"}), task.Replied, "Größe")
	contains(t, string(got.Response), "Größe")

	controls := always(t, answer{body: envelope("", ordered("a\x01b"))})
	order(t, connect(t, adapters.Settings{Endpoint: controls}), task.InDoubt, "")
	order(t, connect(t, adapters.Settings{Endpoint: controls, ReplaceControls: true}), task.Replied, "a\ufffdb")
}

func TestSecretsAreFoundInUTF16(t *testing.T) {
	wide := "\xff\xfe" + strings.Join(strings.Split(fault("s:Server", "bad key hunter2"), ""), "\x00") + "\x00"
	a := connect(t, adapters.Settings{Endpoint: always(t, answer{body: wide}), Auth: &adapters.Auth{Bearer: "hunter2"}})
	contains(t, string(order(t, a, task.Faulted, "bad key [redacted]").Response), "bad key [redacted]")
}

func TestASecretThatIsAlsoDataStaysInTheReply(t *testing.T) {
	auth := &adapters.Auth{Basic: &adapters.Account{Username: "ada", Password: "Rotterdam"}}
	a := connect(t, adapters.Settings{Endpoint: always(t, answer{body: envelope("", ordered("Rotterdam"))}), Auth: auth})
	keepsNo(t, order(t, a, task.Replied, `{"id":"Rotterdam"}`), "Rotterdam")
}

func TestAddressing(t *testing.T) {
	settings := adapters.Settings{WSAddressing: &adapters.WSAddressing{To: "urn:inner?a&b"}}
	messageID := func(call *task.Call) string {
		return regexp.MustCompile(`>urn:uuid:[-0-9a-f]{36}<`).FindString(onTheWire(t, settings, call))
	}
	call := callOf(t, "v12/Order", `{}`)
	contains(t, onTheWire(t, settings, call), `action="urn:shop/Order"`, ">urn:shop/Order</wsa:Action>", ">urn:inner?a&amp;b</wsa:To>")
	first := messageID(call)
	if call.Attempt++; first == "" || messageID(call) != first {
		t.Errorf("the MessageID %s is not stable", first)
	}
	if call.ID = "i/2"; messageID(call) == first {
		t.Error("two calls share a MessageID")
	}
	call.Headers = value.ObjectOf(value.Member{Key: "{http://www.w3.org/2005/08/addressing}To", Value: value.String("urn:own")})
	if wire := onTheWire(t, settings, call); strings.Count(wire, ":To>") > 2 || strings.Contains(wire, "urn:inner") {
		t.Errorf("To appears twice: %s", wire)
	}
	settings.WSAddressing = &adapters.WSAddressing{Version: "2004/08"}
	contains(t, onTheWire(t, settings, callOf(t, "Order", `{}`)), `SOAPAction: "urn:shop/Order"`, `2004/08/addressing">http://127.0.0.1:`)
}

func TestAttachments(t *testing.T) {
	multipart := func(root string) answer {
		return answer{contentType: `multipart/related; boundary=b; start="<root>"; type="application/xop+xml"`, body: "" +
			"--b\r\nContent-ID: <a/1@shop>\r\n\r\n\x00\x01\xff\r\n--b\r\nContent-ID: <root>\r\n\r\n" + root + "\r\n--b--\r\n"}
	}
	root := envelope("", `<t:OrderResponse><receipt><Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:a%2F1@shop"/></receipt></t:OrderResponse>`)
	if got := order(t, connect(t, adapters.Settings{Endpoint: always(t, multipart(root))}), task.Replied, `"AAH/"`); string(got.Response) != root {
		t.Errorf("kept %q", got.Response)
	}
	order(t, connect(t, adapters.Settings{Endpoint: always(t, multipart(fault("s:Server", "packed")))}), task.Faulted, "packed")

	call := callOf(t, "Order", `{"drawing": "AAH/"}`)
	contains(t, onTheWire(t, adapters.Settings{}, call), ">AAH/<")
	contains(t, onTheWire(t, adapters.Settings{MTOM: true}, call), "multipart/related", "\r\n\r\n\x00\x01\xff\r\n")
}

func TestFetchBehindALogin(t *testing.T) {
	contract, err := os.ReadFile("testdata/shop.wsdl")
	if err != nil {
		t.Fatal(err)
	}
	home := serve(t, func(_ http.Header, r *http.Request, _ string) answer {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			return answer{status: http.StatusUnauthorized}
		}
		if r.URL.RawQuery == "wsdl=0" {
			return answer{body: string(contract)}
		}
		return answer{body: `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/"><import namespace="urn:shop" location="?wsdl=0"/><import location="ftp:lost"/></definitions>`}
	})
	fetched, err := soap.Fetch(t.Context(), strings.Replace(home, "//", "//ada:hunter2@", 1)+"/shop?wsdl&sap-password=hunter3", adapters.Settings{})
	if err != nil || len(fetched.Operations()) != 3 || strings.Contains(fetched.Documents[0].Path, "hunter2") ||
		len(fetched.Warnings) != 1 || strings.Contains(fetched.Warnings[0].String(), "hunter3") {
		t.Fatalf("%v, %v", fetched, err)
	}
	_, err = soap.Fetch(t.Context(), home+"/shop?wsdl&sap-password=hunter3", adapters.Settings{})
	if text := fmt.Sprint(err); !strings.Contains(text, "401") || strings.Contains(text, "hunter3") {
		t.Error(text)
	}
}
