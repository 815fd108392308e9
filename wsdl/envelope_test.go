package wsdl

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"castile/value"
)

var withHeaderAndFault = echo{
	globals: `<element name="Session" type="int"/><element name="Shortage"><complexType>` + optional("int") + `</complexType></element>`,
	content: optional("string", "base64Binary"), parts: `<part name="session" element="t:Session"/><part name="parameters" element="t:Op"/>`,
	binding: `<soap:body use="literal"/><soap:header message="t:m" part="session" use="literal"/>`,
	extra:   `<message name="f"><part name="f" element="t:Shortage"/></message>`, operation: `<fault name="OutOfStock" message="t:f"/>`,
}.String()

func TestHeaders(t *testing.T) {
	c, o := load(t, withHeaderAndFault)
	m, err := o.EncodeRequest(nil, WriteOptions{
		Headers:    object(t, `{"session":{"#text":"7","@{`+SOAP11.Namespace()+`}mustUnderstand":"1"},"{urn:o}Trace":{"id":"x"}}`),
		RawHeaders: `<a:Key xmlns:a="urn:a" soap:mustUnderstand="1">k</a:Key><a:Via xmlns:a="urn:a" soap:mustUnderstand="1" soap:actor="urn:proxy"/>`,
	})
	check(t, err)
	wantText(t, readable(m), `<t:Session soap:mustUnderstand="1">7</t:Session><o:Trace><o:id>x</o:id></o:Trace></soap:Header><soap:Body><t:Op>`)
	request, err := c.ReadRequest(m.Envelope, "text/xml", "", ReadOptions{Strict: true})
	check(t, err)
	wantJSON(t, request.Headers, `{"Key":"k","Via":"","Session":7,"Trace":{"id":"x"}}`)
	if !request.Block("Key").MustUnderstand || request.Block("Via").MustUnderstand || !request.Block("Session").Declared {
		t.Errorf("blocks %+v", request.Blocks)
	}
	_, err = o.EncodeRequest(nil, WriteOptions{Headers: object(t, `{"Sesion":1}`)})
	wantError(t, err, `did you mean "Session"`)
}

func TestARepeatedHeaderIsAList(t *testing.T) {
	_, o := load(t, withHeaderAndFault)
	response, err := o.DecodeResponse(envelope11(`<t:Session>1</t:Session><o:Note>a</o:Note><t:Session>2</t:Session><o:Note>b</o:Note>`, op("")), "", ReadOptions{})
	check(t, err)
	wantJSON(t, response.Headers, `{"Session":[1,2],"Note":["a","b"]}`)
}

func TestActionByVersion(t *testing.T) {
	for m, want := range map[*Message]string{
		{Version: SOAP11}: `"" text/xml; charset=utf-8`, {Version: SOAP11, Action: "a\r\n"}: `"a" text/xml; charset=utf-8`,
		{Version: SOAP12}: ` application/soap+xml; charset=utf-8`, {Version: SOAP12, Action: "a"}: ` application/soap+xml; charset=utf-8; action="a"`,
	} {
		if _, contentType := m.Pack(); m.SOAPAction()+" "+contentType != want {
			t.Errorf("%s %s, want %s", m.SOAPAction(), contentType, want)
		}
	}
}

func TestReadingFaults(t *testing.T) {
	_, o := load(t, withHeaderAndFault)
	for body, want := range (table{
		string(envelope11("", `<s:Fault><faultcode>s:Client.Stock</faultcode><faultstring>None</faultstring>
			<detail><o:host>a</o:host><t:Shortage><t:int>3</t:int></t:Shortage></detail></s:Fault>`)): `[OutOfStock Shortage Client.Stock Client] None {"int":3}`,
		string(envelope12("", `<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>o:Auth</s:Value></s:Subcode></s:Code>
			<s:Reason><s:Text xml:lang="de">Nein</s:Text><s:Text xml:lang="en">No</s:Text></s:Reason>
			<s:Detail><o:Why><o:n>1</o:n></o:Why></s:Detail></s:Fault>`)): `[Why Auth Sender] No {"Why":{"n":"1"}}`,
		string(envelope11("", `<s:Fault><faultcode>lost:42</faultcode><faultstring>Odd</faultstring><detail> </detail></s:Fault>`)):                             `[42] Odd null`,
		string(envelope11("", `<s:Fault><faultcode>s:Server</faultcode><detail><hostname xmlns="http://xml.apache.org/axis/">h</hostname></detail></s:Fault>`)): `[Server]  {"hostname":"h"}`,
		string(envelope11("", op("")+`<s:Fault><faultcode>s:Server</faultcode><faultstring>Late</faultstring></s:Fault>`)):                                      `[Server] Late null`,
		string(envelope12("", `<Fault xmlns="urn:t"><Code>s:Receiver</Code><Reason> Bare </Reason></Fault>`)):                                                   `[Receiver] Bare null`,
	}) {
		response, err := o.DecodeResponse([]byte(body), "text/xml", ReadOptions{})
		check(t, err)
		if f := response.Fault; fmt.Sprint(f.Names(), " ", f.Message, " ", value.JSON(f.Detail)) != want {
			t.Errorf("%v %+v, want %s", f.Names(), f, want)
		}
	}
}

func TestFaultsAreWrittenInTheRequestsVersion(t *testing.T) {
	c, _ := load(t, withHeaderAndFault)
	f := &Fault{Code: ClientFault, Subcodes: []xml.Name{{Local: "Stock"}}, Message: "a<\x00", Name: "OutOfStock", Detail: object(t, `{"int":3}`)}
	for body, want := range (table{
		string(envelope11("", op(""))): "500 <faultcode>soap:Client.Stock</faultcode><faultstring>a&lt;\uFFFD</faultstring><detail><t:Shortage><t:int>3<",
		string(envelope12("", op(""))): "400 <env:Value>env:Sender</env:Value><env:Subcode><env:Value>Stock</env:Value></env:Subcode></env:Code>",
	}) {
		request, err := c.ReadRequest([]byte(body), "", "", ReadOptions{})
		check(t, err)
		m, err := request.Fail(f, WriteOptions{})
		check(t, err)
		status, fragment, _ := strings.Cut(want, " ")
		if wantText(t, readable(m), fragment); fmt.Sprint(f.Status(request.Version)) != status {
			t.Errorf("status %d, want %s", f.Status(request.Version), status)
		}
	}
}

func TestOnlyRepliesMayLeaveCustomaryPrefixesUndeclared(t *testing.T) {
	c, o := load(t, withHeaderAndFault)
	body := []byte(`<s:Envelope xmlns:s="` + SOAP11.Namespace() + `"><s:Header><h xsi:type="xsd:int">1</h></s:Header><s:Body>` +
		op(`<string xsi:nil="true"/>`) + `</s:Body></s:Envelope>`)
	response, err := o.DecodeResponse(body, "", ReadOptions{})
	check(t, err)
	wantJSON(t, response.Output, `{"string":null}`)
	wantJSON(t, response.Headers, `{"h":1}`)
	_, err = c.ReadRequest(body, "", "", ReadOptions{})
	wantError(t, err, "the prefix of xsi:type is not declared")
}

func TestRepliesAnswerAddressingInKind(t *testing.T) {
	c, _ := load(t, withHeaderAndFault)
	const wsa = ` xmlns="` + AddressingNamespace + `"`
	request, err := c.ReadRequest(envelope12(`<Action`+wsa+` s:mustUnderstand="1">urn:op</Action><MessageID`+wsa+`>urn:1</MessageID>`, op("")), "", "", ReadOptions{})
	check(t, err)
	expect := func(action string) func(*Message, error) {
		return func(m *Message, err error) {
			check(t, err)
			response, err := request.Operation.DecodeResponse(m.Envelope, "", ReadOptions{})
			check(t, err)
			if wantJSON(t, response.Headers, `{"Action":"`+action+`","RelatesTo":"urn:1"}`); len(response.Blocks) != 2 {
				t.Errorf("headers %+v", response.Blocks)
			}
		}
	}
	expect("urn:t:P:OpResponse")(request.Reply(nil, WriteOptions{}))
	expect("own")(request.Reply(nil, WriteOptions{Headers: object(t, `{"{`+AddressingNamespace+`}Action":"own"}`)}))
	expect("urn:t:P:Op:Fault:OutOfStock")(request.Fail(&Fault{Name: "OutOfStock"}, WriteOptions{}))
	expect(AddressingNamespace + "/fault")(request.Fail(&Fault{}, WriteOptions{}))
}

func TestEncodedSOAP12RepliesNameTheirResult(t *testing.T) {
	e := encoded(`<part name="a" type="xsd:int"/>`, "")
	e.extra = `<message name="r"><part name="a" type="xsd:int"/><part name="sum" type="xsd:int"/></message>`
	_, o := load(t, strings.Replace(e.String(), `<output message="t:m"/>`, `<output message="t:r"/>`, 1))
	for version, want := range map[Version]bool{SOAP11: false, SOAP12: true} {
		m, err := (&Request{Operation: o, Received: Received{Version: version}}).Reply(object(t, `{"a":1,"sum":2}`), WriteOptions{})
		if check(t, err); strings.Contains(string(m.Envelope), `"><rpc:result>sum</rpc:result><a `) != want {
			t.Errorf("SOAP %s: %s", version, m.Envelope)
		}
	}
}

func TestWhatIsNotSOAP(t *testing.T) {
	_, o := load(t, withHeaderAndFault)
	whole := string(envelope11("", op("")))
	for body, want := range (table{
		"": "empty", "Bad gateway": "not an XML document", "<html></html>": "<html>, not an Envelope", whole[:len(whole)-5]: "expected </s:Envelope>",
		`<!DOCTYPE a [<!ENTITY e "x">]>` + whole: "DOCTYPE", strings.Replace(whole, "</s:Body>", "</s:Body><s:Body/>", 1): "a Body follows the Body",
	}) {
		_, err := o.DecodeResponse([]byte(body), "text/html", ReadOptions{})
		if _, ok := errors.AsType[*NotSOAPError](err); !ok {
			t.Errorf("%q: error %v is not a *NotSOAPError", body, err)
		}
		wantError(t, err, want)
	}
}

func TestCharsetsAndControlCharacters(t *testing.T) {
	_, o := load(t, withHeaderAndFault)
	const latin1, utf8 = `<?xml version="1.0" encoding="ISO-8859-1"?>`, `<?xml version="1.0" encoding="UTF-8"?>`
	for _, c := range []struct {
		prolog, text, contentType string
		options                   ReadOptions
		want                      string
	}{
		{latin1, "\xe9", "text/xml", ReadOptions{}, "é"},
		{utf8, "\xe9", "text/xml; charset=windows-1251", ReadOptions{}, "й"},
		{"\uFEFF" + latin1, "é", "text/xml; charset=latin1", ReadOptions{}, "é"},
		{utf8, "\xe9", "text/xml; charset=utf-8", ReadOptions{Charset: "latin1"}, "é"},
		{"", "a\x01&#x1F;", "", ReadOptions{ReplaceControls: true}, "a\uFFFD\uFFFD"},
	} {
		body := append([]byte(c.prolog), envelope11("", op("<string>"+c.text+"</string>"))...)
		response, err := o.DecodeResponse(body, c.contentType, c.options)
		check(t, err)
		wantJSON(t, response.Output, `{"string":"`+c.want+`"}`)
	}
	_, err := o.DecodeResponse(envelope11("", op("<string>\x01</string>")), "", ReadOptions{})
	wantError(t, err, "control character U+0001")
}

func TestMultipartArrivesUnasked(t *testing.T) {
	_, o := load(t, withHeaderAndFault)
	root := string(envelope11("", op(`<base64Binary> <x:Include xmlns:x="http://www.w3.org/2004/08/xop/include" href="cid:a%40b"/> </base64Binary>`)))
	body := "--B\r\nContent-ID: <a@b>\r\n\r\n\x00\xff\r\n--B\r\nContent-ID: <root>\r\nContent-Type: application/xop+xml\r\n\r\n" + root +
		"\r\n--B\r\nContent-Transfer-Encoding: base64\r\n\r\naGk=\r\n--B--\r\n"
	response, err := o.DecodeResponse([]byte(body), `Multipart/Related; boundary=B; type=application/xop+xml; start=<root>`, ReadOptions{})
	check(t, err)
	if wantJSON(t, response.Output, `{"base64Binary":"AP8="}`); string(response.Envelope) != root || string(response.Attachments[1].Data) != "hi" {
		t.Errorf("%+v", response.Received)
	}
	_, err = o.DecodeResponse([]byte(root), "text/xml", ReadOptions{})
	wantError(t, err, `base64Binary: refers to the attachment "cid:a%40b", which the message lacks`)
}

func TestSendingAttachments(t *testing.T) {
	swa := echo{
		content: optional("string"), parts: `<part name="p" element="t:Op"/><part name="base64Binary" type="xsd:string"/>`,
		binding: `<mime:multipartRelated><mime:part><soap:body use="literal"/></mime:part><mime:part><mime:content part="base64Binary"/></mime:part></mime:multipartRelated>`,
	}
	for text, mtom := range map[string]bool{withHeaderAndFault: true, swa.String(): false} {
		c, o := load(t, text)
		m, err := o.EncodeRequest(object(t, `{"string":"x","base64Binary":"AP8="}`), WriteOptions{MTOM: mtom})
		check(t, err)
		body, contentType := m.Pack()
		wantText(t, string(body), "\r\n\r\n\x00\xff\r\n")
		request, err := c.ReadRequest(body, contentType, "", ReadOptions{Strict: true})
		check(t, err)
		if wantJSON(t, request.Input, `{"string":"x","base64Binary":"AP8="}`); request.MTOM != mtom {
			t.Errorf("MTOM is %t", request.MTOM)
		}
	}
}

func TestDispatchByBodyElementThenAction(t *testing.T) {
	second := strings.NewReplacer(
		`</portType>`, `<operation name="Other"><input message="t:m"/></operation></portType>`,
		`</binding>`, `<operation name="Other"><soap:operation soapAction="urn:other"/></operation></binding>`)
	c, _ := load(t, second.Replace(echo{}.String()))
	for want, requests := range map[string][][3]string{
		"Op": {{"", "", ""}, {"", "", `"urn:wrong"`}},
		"Other": {
			{"", "", `"urn:other"`}, {"", "", `urn:other`}, {"", `application/soap+xml; action=urn:other`, ""},
			{`<Action xmlns="http://www.w3.org/2005/08/addressing">urn:other</Action>`, "", ""},
		},
	} {
		for _, r := range requests {
			request, err := c.ReadRequest(envelope11(r[0], op("")), r[1], r[2], ReadOptions{})
			if check(t, err); request.Operation.Name != want {
				t.Errorf("%q went to %s", r, request.Operation.Name)
			}
		}
	}
}

func TestBadRequestsGetAFaultThatNamesTheField(t *testing.T) {
	c, _ := load(t, echo{content: sequence(`<element name="line" maxOccurs="9"><complexType>` +
		sequence(`<element name="quantity" type="positiveInteger"/>`) + `</complexType></element>`)}.String())
	const good = `<line><quantity>1</quantity></line>`
	for body, want := range (table{
		op(good + `<line/>`):                          "Client: line[1].quantity: is required but missing",
		op(`<line><quantity>x</quantity></line>`):     `line[0].quantity: "x" is not a valid positiveInteger`,
		op(`<line><quantity>0</quantity></line>`):     "0 is outside the range [1, …)",
		op(`<line><quantity xsi:nil="true"/></line>`): "quantity: cannot be nil",
		op(good + `<lines/>`):                         `lines: is not a known field (did you mean "line"?)`,
		op(good) + op(good):                           "Op follows Op",
		`<t:Opp/>`:                                    `unknown operation Opp`, `<o:Op/>`: `belongs in the namespace "urn:t"`, ``: "Body is empty", op(`<line>`): "expected </line>",
	}) {
		request, err := c.ReadRequest(envelope12(`<o:User>u</o:User>`, body), "", "", ReadOptions{Strict: true})
		if wantError(t, err, want); request.Version != SOAP12 || request.Input != nil || request.Block("User") == nil {
			t.Errorf("%s: request %+v", body, request)
		}
	}
	_, err := c.ReadRequest([]byte(`<Envelope xmlns="urn:x"/>`), "", "", ReadOptions{})
	if f, _ := errors.AsType[*Fault](err); !slices.Contains(f.Names(), VersionMismatchFault) {
		t.Errorf("fault %v", f)
	}
}

func TestReferencesCannotInflateAMessage(t *testing.T) {
	_, o := load(t, encoded(`<part name="a" type="xsd:anyType"/>`, "").String())
	doubling, chain := "", ""
	for i := range 300 {
		chain += fmt.Sprintf(`<x id="%d"><a href="#%d"/></x>`, i, i+1)
		if i < 60 {
			doubling += fmt.Sprintf(`<x id="%d"><a href="#%d"/><b href="#%[2]d"/></x>`, i, i+1)
		}
	}
	for targets, want := range (table{
		doubling: "references expand", chain: "nested more than",
		`<x id="0" xsi:type="soapenc:Array"><i soapenc:position="[2000000000]"/></x>`: "references expand",
	}) {
		_, err := o.DecodeResponse(envelope11("", `<o:R><a href="#0"/></o:R>`+targets), "", ReadOptions{})
		wantError(t, err, want)
	}
}
