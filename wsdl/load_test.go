package wsdl

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"castile/value"
)

func folder(files table) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func fetcher(pages table, fetched *[]string) Fetcher {
	return func(url string) ([]byte, string, error) {
		if *fetched = append(*fetched, url); pages[url] == "" {
			return nil, "", fs.ErrNotExist
		}
		if pages[url][0] != '<' { // a redirect
			url = pages[url]
		}
		return []byte(pages[url]), url, nil
	}
}

func importing(location string) string {
	return echo{globals: `<import namespace="urn:o" schemaLocation="` + location + `"/>`, content: sequence(`<element name="n" type="o:N"/>`)}.String()
}

var imported = schema(`targetNamespace="urn:o"`, `<simpleType name="N"><restriction base="int"/></simpleType>`)

func wantSample(t *testing.T, c *Contract, err error, want string) {
	t.Helper()
	check(t, err)
	if wantJSON(t, c.Operations()[0].Input.Sample(), want); len(c.Warnings) > 0 {
		t.Errorf("warnings: %v", c.Warnings)
	}
}

func TestWellKnownSchemasAreNeverFetched(t *testing.T) {
	var fetched []string
	text := echo{
		globals: `<import namespace="http://www.w3.org/2005/05/xmlmime" schemaLocation="http://standards.test/mime.xsd"/>`,
		content: sequence(`<element name="f" xmlns:m="http://www.w3.org/2005/05/xmlmime" type="m:base64Binary"/><element name="s" type="soapenc:int"/>`),
	}.String()
	c, err := Loader{Fetch: fetcher(table{"http://erp.test/?wsdl": text}, &fetched)}.Load("http://erp.test/?wsdl")
	if wantSample(t, c, err, `{"f":{"@contentType":"string","#text":"ZGF0YQ=="},"s":1}`); len(fetched) != 1 {
		t.Errorf("fetched %v", fetched)
	}
}

func TestImportsThatLoopAndChameleonIncludes(t *testing.T) {
	c, err := Load(folder(table{
		"a/main.wsdl":  definitions(`<import location="..\b\Ports.WSDL"/>`),
		"b/ports.wsdl": strings.Replace(importing("o.xsd"), "<types>", `<import location="../a/main.wsdl"/><types>`, 1),
		"b/o.xsd":      schema(`targetNamespace="urn:o"`, `<import namespace="urn:t"/><include schemaLocation="o.xsd"/><include schemaLocation="no%20ns.xsd"/>`),
		"b/no ns.xsd": `<x:schema xmlns:x="http://www.w3.org/2001/XMLSchema"><x:simpleType name="N"><x:restriction base="M"/></x:simpleType>
			<x:simpleType name="M"><x:restriction base="x:boolean"/></x:simpleType></x:schema>`,
	}), "a/main.wsdl")
	if wantSample(t, c, err, `{"n":true}`); len(c.Documents) != 4 {
		t.Errorf("%d documents, want 4", len(c.Documents))
	}
}

func TestRedefine(t *testing.T) {
	c, err := Load(folder(table{
		"main.wsdl": importing("new.xsd"),
		"old.xsd":   schema(`targetNamespace="urn:o"`, `<group name="G">`+optional("int")+`</group><complexType name="N"><group ref="o:G"/></complexType>`),
		"new.xsd": schema(`targetNamespace="urn:o"`, `<redefine schemaLocation="old.xsd"><group name="G"><sequence><group ref="o:G"/>`+optional("long")+`</sequence></group>
			<complexType name="N"><complexContent><extension base="o:N">`+optional("byte")+`</extension></complexContent></complexType></redefine>`),
	}), "main.wsdl")
	wantSample(t, c, err, `{"n":{"int":1,"long":1,"byte":1}}`)
}

func TestVendorHostedImportsLoadOffline(t *testing.T) {
	var fetched []string
	pages := table{"http://erp.test/S.svc?wsdl": importing("S.svc?xsd=xsd0"), "http://erp.test/S.svc?xsd=xsd0": imported}
	c, err := Loader{Fetch: fetcher(pages, &fetched)}.Load("http://erp.test/S.svc?wsdl")
	check(t, err)
	snapshot := table{}
	for _, d := range c.Snapshot("erp.wsdl") {
		snapshot[d.Path] = string(d.Data)
	}
	wantText(t, snapshot["erp.wsdl"], `schemaLocation="xsd0.xsd"`)
	for name, l := range map[string]Loader{
		"snapshot":  {FS: folder(snapshot)},
		"map":       {FS: folder(table{"erp.wsdl": importing("http://erp.test/x?id=1"), "d/t.xsd": imported}), URLs: table{"http://erp.test/x?id=1": "d/t.xsd"}},
		"base name": {FS: folder(table{"erp.wsdl": importing("https://erp.test/v1/t.xsd"), "t.xsd": imported})},
		"query":     {FS: folder(table{"erp.wsdl": importing("https://erp.test/S.svc?xsd=xsd0"), "xsd0.xsd": imported})},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := l.Load("erp.wsdl")
			wantSample(t, c, err, `{"n":1}`)
		})
	}
}

func TestImportsAreFoundAfterARedirectAndBehindAProxy(t *testing.T) {
	for _, pages := range []table{
		{"http://erp.test/s": "http://erp.test/v2/s.wsdl", "http://erp.test/v2/s.wsdl": importing("o.xsd"), "http://erp.test/v2/o.xsd": imported},
		{"http://erp.test/s": importing("http://inner.test:8080/s?xsd=1"), "http://erp.test/s?xsd=1": imported},
	} {
		c, err := Loader{Fetch: fetcher(pages, new([]string))}.Load("http://erp.test/s")
		wantSample(t, c, err, `{"n":1}`)
	}
}

func single(c *Contract) (*Contract, error) {
	text, _ := c.Publish("http://public.test/").Document("singleWsdl")
	return Parse("single.wsdl", text)
}

func TestSingleWSDL(t *testing.T) {
	c, err := Load(folder(table{
		"main.wsdl":  definitions(`<import namespace="urn:t" location="ports.wsdl"/>`),
		"ports.wsdl": importing("o.xsd"),
		"o.xsd":      schema(`targetNamespace="urn:o"`, `<include schemaLocation="n.xsd"/>`),
		"n.xsd":      imported,
	}), "main.wsdl")
	check(t, err)
	c, err = single(c)
	if wantSample(t, c, err, `{"n":1}`); c.Ports()[0].Address != "http://public.test/" {
		t.Errorf("address %s", c.Ports()[0].Address)
	}
}

func TestTreeShowsWhatDerivedTypesAdd(t *testing.T) {
	_, o := load(t, literalMappings["abstract types are named in xsi:type"].String())
	wantText(t, o.Tree(), "input:\n  s: Shape\n    #type: Dot, Disc\n    id: int\n    with #type Disc: also\n      r: int\noutput:")
}

func TestWhatIsMissingIsAWarningWithItsLine(t *testing.T) {
	c, _ := load(t, importing("lost.xsd"))
	wantText(t, fmt.Sprint(c.Warnings), "test.wsdl:5: warning: cannot import lost.xsd", "test.wsdl:5: warning: the type {urn:o}N is never defined")
}

func TestWhatIsNoContractIsRefused(t *testing.T) {
	bomb := `<group name="g0">` + optional("int") + `</group>`
	for i := range 40 {
		bomb += fmt.Sprintf(`<group name="g%d"><sequence><group ref="t:g%d"/><group ref="t:g%[2]d"/></sequence></group>`, i+1, i)
	}
	for text, want := range (table{
		"<html/>": "neither a WSDL nor", "<description/>": "WSDL 2.0", imported: "is an XML schema", definitions(""): "no SOAP operation",
		"<definitions>\n<a></b>": "test.wsdl:2: expected </a>", echo{globals: bomb, content: `<group ref="t:g40"/>`}.String(): "expands to more than",
	}) {
		_, err := Parse("test.wsdl", []byte(text))
		wantError(t, err, want)
	}
}

func TestCircularDefinitionsAreCut(t *testing.T) {
	c, o := load(t, echo{
		globals: `<complexType name="A"><complexContent><extension base="t:A"/></complexContent></complexType><simpleType name="S"><restriction base="t:S"/></simpleType>
			<group name="G"><sequence><group ref="t:G"/></sequence></group><element name="x" substitutionGroup="t:y"/><element name="y" substitutionGroup="t:x"/>`,
		content: sequence(`<element name="a" type="t:A"/><element name="s" type="t:S"/><element ref="t:x"/><group ref="t:G"/>`),
	}.String())
	wantText(t, fmt.Sprint(c.Warnings), "A is derived from itself", "S is derived from itself", "G contains itself")
	roundTrip(t, c, o)
}

func TestContractSavedAsUTF16WithCRLF(t *testing.T) {
	text := `<?xml version="1.0" encoding="utf-16"?>` + strings.ReplaceAll(echo{content: sequence(`<element name="größe" type="int"/>`)}.String(), "\n", "\r\n")
	data, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	check(t, err)
	c, err := Parse("test.wsdl", data)
	wantSample(t, c, err, `{"größe":1}`)
	wantText(t, string(c.Snapshot("a.wsdl")[0].Data), `encoding="UTF-8"?><definitions`, "größe")
}

var ports = definitions(`<p:Policy xmlns:p="urn:policy" Id="secure"><p:All><o:Addressing/><o:Odd wsdl:required="true"/></p:All></p:Policy>
	<message name="one"><part name="a" type="xsd:int"/></message><message name="two"><part name="b" type="xsd:int"/></message>
	<portType name="P"><operation name="login"><documentation> Signs
		in. </documentation><input name="byA" message="t:one"/></operation><operation name="login"><input name="byB" message="t:two"/></operation></portType>
	<binding name="Get" type="t:P"><h:binding xmlns:h="http://schemas.xmlsoap.org/wsdl/http/" verb="GET"/><operation name="login"/></binding>
	<binding name="B" type="t:P"><p:PolicyReference xmlns:p="urn:policy" URI="#secure"/><soap12:binding style="rpc"/>
		<operation name="login"><soap12:operation soapAction="b"/><input name="byB"/></operation><operation name="login"><input name="byA"/></operation></binding>
	<service name="S"><port name="Get" binding="t:Get"/><port name="First" binding="t:B"><soap12:address location="http://inside:8000/x?a=1&amp;b=2"/></port>
		<port name="Second" binding="t:B"><soap12:address location="REPLACE_ME"/></port></service>`)

func TestPortsAddressesAndPolicies(t *testing.T) {
	c, o := load(t, ports)
	if p := o.Port; len(c.Ports()) != 2 || p.Address != "http://inside:8000/x?a=1&b=2" || p.Version != SOAP12 || !p.Addressing || !slices.Equal(p.Policies, []string{"Addressing", "Odd"}) {
		t.Errorf("%d ports, the first %+v", len(c.Ports()), p)
	}
	if o.Documentation != "Signs in." || !o.OneWay() || o.Input.Action != "urn:t:P:byA" {
		t.Errorf("%+v with the action %s", o, o.Input.Action)
	}
	second, err := c.Operation("login", "S/Second")
	if check(t, err); second.Port.Address != "REPLACE_ME" {
		t.Errorf("address %s", second.Port.Address)
	}
	_, err = c.Operation("login", "Get")
	wantError(t, err, `no SOAP port "Get"; it has First, Second`)
	_, err = c.Operation("logon", "")
	wantError(t, err, `did you mean "login"`)
}

func TestOverloads(t *testing.T) {
	c, _ := load(t, ports)
	for name, want := range (table{"login": `{"a":1}`, "login#1": `{"a":1}`, "login#2": `{"b":1}`, "login#byB": `{"b":1}`}) {
		o, err := c.Operation(name, "")
		check(t, err)
		wantJSON(t, o.Input.Sample(), want)
	}
	request, err := c.ReadRequest(envelope12("", `<t:login><b>1</b></t:login>`), "", "", ReadOptions{Strict: true})
	if check(t, err); request.Operation.ID != "login#2" || request.Operation.Action != "b" {
		t.Errorf("dispatched to %+v", request.Operation)
	}
}

func TestPublishChangesOnlyURLs(t *testing.T) {
	text := `<!-- kept -->` + importing("sub/o.xsd")
	c, err := Load(folder(table{"main.wsdl": text, "sub/o.xsd": imported}), "main.wsdl")
	check(t, err)
	site := c.Publish("https://public.test/soap?tenant=1")
	want := strings.NewReplacer("http://localhost/op", "https://public.test/soap?tenant=1", "sub/o.xsd", "https://public.test/soap?tenant=1&amp;xsd=o.xsd").Replace(text)
	for query, want := range (table{"wsdl": want, "WSDL": want, "tenant=1&xsd=o.xsd": imported, "xsd=other": "", "": ""}) {
		if got, ok := site.Document(query); string(got) != want || ok != (want != "") {
			t.Errorf("?%s gives %s", query, got)
		}
	}
}

func TestSchemaLookupGivesCyclicShapes(t *testing.T) {
	s, err := ParseSchema("t.xsd", []byte(schema(`targetNamespace="urn:t"`, node)))
	check(t, err)
	declared, err := s.Lookup("Node")
	check(t, err)
	if shape := declared.Type(); shape.Field("next").Type != shape || shape.Field("next").Required || !shape.Field("n").Required {
		t.Errorf("shape %+v", shape)
	}
	nested, err := s.Lookup("n")
	if check(t, err); nested.Type().Kind != value.IntegerKind {
		t.Errorf("shape %+v", nested.Type())
	}
	_, err = s.Lookup("Nod")
	wantError(t, err, `did you mean "Node"`)
}
