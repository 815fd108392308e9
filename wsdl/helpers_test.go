package wsdl

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"castile/value"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error %v, want one with %q", err, text)
	}
}

func wantText(t *testing.T, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(got, fragment) {
			t.Errorf("%s\nlacks %s", got, fragment)
		}
	}
}

func wantJSON(t *testing.T, got value.Value, want string) {
	t.Helper()
	if value.JSON(got) != want {
		t.Errorf("got  %s\nwant %s", value.JSON(got), want)
	}
}

func object(t testing.TB, text string) *value.Object {
	t.Helper()
	var o value.Object
	check(t, o.UnmarshalJSON([]byte(text)))
	return &o
}

const prefixes = ` xmlns:t="urn:t" xmlns:o="urn:o" xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
	xmlns:soapenc="http://schemas.xmlsoap.org/soap/encoding/" xmlns:enc="http://www.w3.org/2003/05/soap-encoding" xmlns:apache="http://xml.apache.org/xml-soap"`

func definitions(body string) string {
	return `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:wsdl="http://schemas.xmlsoap.org/wsdl/" targetNamespace="urn:t"
	xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:soap12="http://schemas.xmlsoap.org/wsdl/soap12/"
	xmlns:mime="http://schemas.xmlsoap.org/wsdl/mime/"` + prefixes + `>` + body + `</definitions>`
}

func schema(attrs, body string) string {
	return `<schema xmlns="http://www.w3.org/2001/XMLSchema"` + prefixes + ` ` + attrs + `>` + body + `</schema>`
}

// An echo is a contract of one operation, Op, whose reply is like its request. Zero fields give document/literal.
type echo struct {
	content   string // of the element t:Op's complex type
	globals   string // beside it
	schemas   string
	parts     string
	style     string
	binding   string // within the binding's input and output
	extra     string // within definitions
	operation string // within the port type's operation
}

func sequence(members string) string { return "<sequence>" + members + "</sequence>" }

func encoded(parts, globals string) echo {
	return echo{parts: parts, globals: globals, style: "rpc", binding: `<soap:body use="encoded" namespace="urn:rpc" encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"/>`}
}

func (e echo) String() string {
	binding := cmp.Or(e.binding, `<soap:body use="literal"/>`)
	return definitions(`<types>` + e.schemas + schema(`targetNamespace="urn:t" elementFormDefault="qualified"`,
		e.globals+`<element name="Op"><complexType>`+e.content+`</complexType></element>`) + `</types>` + e.extra + `
	<message name="m">` + cmp.Or(e.parts, `<part name="parameters" element="t:Op"/>`) + `</message>
	<portType name="P"><operation name="Op"><input message="t:m"/><output message="t:m"/>` + e.operation + `</operation></portType>
	<binding name="B" type="t:P"><soap:binding style="` + cmp.Or(e.style, "document") + `"/>
		<operation name="Op"><soap:operation soapAction="urn:op"/><input>` + binding + `</input><output>` + binding + `</output></operation></binding>
	<service name="S"><port name="Port" binding="t:B"><soap:address location="http://localhost/op"/></port></service>`)
}

func load(t testing.TB, text string) (*Contract, *Operation) {
	t.Helper()
	c, err := Parse("test.wsdl", []byte(text))
	check(t, err)
	return c, c.Operations()[0]
}

func envelope11(header, body string) []byte {
	return []byte(`<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"` + prefixes + `><s:Header>` + header + `</s:Header><s:Body>` + body + `</s:Body></s:Envelope>`)
}

func envelope12(header, body string) []byte {
	return []byte(strings.Replace(string(envelope11(header, body)), SOAP11.Namespace(), SOAP12.Namespace(), 1))
}

// op wraps children, whose default namespace is then urn:t, in the element t:Op.
func op(children string) string { return `<Op xmlns="urn:t">` + children + `</Op>` }

func decode(t *testing.T, o *Operation, body string) *Response {
	t.Helper()
	response, err := o.DecodeResponse(envelope11("", body), "text/xml", ReadOptions{})
	check(t, err)
	return response
}

var (
	generatedPrefix = regexp.MustCompile(`xmlns:(ns\d+)="urn:(\w+)"`)
	withinBody      = regexp.MustCompile(`(?s):Body>(?:<t:Op>(.*)</t:Op>|(.*))</\w+:Body>`)
)

// readable returns an envelope with the prefix x for each namespace urn:x.
func readable(m *Message) string {
	text := string(m.Envelope)
	for _, match := range generatedPrefix.FindAllStringSubmatch(text, -1) {
		text = strings.ReplaceAll(text, match[1]+":", match[2]+":")
	}
	return text
}

// encode returns what is within the request's Body, or within its t:Op.
func encode(t *testing.T, o *Operation, input string) string {
	t.Helper()
	m, err := o.EncodeRequest(object(t, input), WriteOptions{})
	check(t, err)
	match := withinBody.FindStringSubmatch(readable(m))
	return match[1] + match[2]
}
