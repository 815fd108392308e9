package wsdl

import (
	"strings"
	"testing"
)

// A mapping is a contract, with values and the XML that stands for them.
type mapping struct {
	echo
	both    map[string]string    // JSON and the XML it is written as, which reads back as it
	writes  map[string]string    // JSON and XML
	reads   map[string]string    // XML and JSON, with no warning
	warns   map[string][2]string // XML, its JSON and a warning, which is an error when reading strictly
	refuses map[string]string    // JSON and an error
}

func (m mapping) test(t *testing.T) {
	c, o := load(t, m.String())
	wrap := op
	if m.parts != "" {
		wrap = func(body string) string { return body }
	}
	for input, want := range m.writes {
		if got := encode(t, o, input); got != want {
			t.Errorf("%s\nis written %s\n      want %s", input, got, want)
		}
	}
	for input, want := range m.both {
		wantText(t, encode(t, o, input), want)
		request, err := o.EncodeRequest(object(t, input), WriteOptions{})
		check(t, err)
		received, err := c.ReadRequest(request.Envelope, "text/xml", "", ReadOptions{Strict: true})
		check(t, err)
		wantJSON(t, received.Input, input)
	}
	for body, want := range m.reads {
		response := decode(t, o, wrap(body))
		if wantJSON(t, response.Output, want); response.Warnings != nil {
			t.Errorf("%s: warnings %q", body, response.Warnings)
		}
	}
	for body, want := range m.warns {
		response := decode(t, o, wrap(body))
		wantJSON(t, response.Output, want[0])
		wantText(t, strings.Join(response.Warnings, "\n"), want[1])
		_, err := o.DecodeResponse(envelope11("", wrap(body)), "", ReadOptions{Strict: true})
		wantError(t, err, want[1])
	}
	for input, want := range m.refuses {
		_, err := o.EncodeRequest(object(t, input), WriteOptions{})
		wantError(t, err, want)
	}
	roundTrip(t, c, o)
}

type table = map[string]string

func optional(typed ...string) string {
	var members string
	for _, name := range typed {
		members += `<element name="` + name + `" type="` + name + `" minOccurs="0"/>`
	}
	return sequence(members)
}

func restricted(name, base, facets string) string {
	return `<element name="` + name + `" minOccurs="0"><simpleType><restriction base="` + base + `">` + facets + `</restriction></simpleType></element>`
}

var literalMappings = map[string]mapping{
	"each child takes the namespace of the schema that declares it": {
		echo: echo{
			schemas: schema(`targetNamespace="urn:o"`, `<element name="g" type="int"/>
				<complexType name="Base"><sequence><element name="plain" type="int"/><element name="q" form="qualified" type="int"/></sequence></complexType>`),
			content: `<complexContent><extension base="o:Base"><sequence><element ref="o:g"/><element name="own" type="int"/></sequence></extension></complexContent>`,
		},
		both:  table{`{"plain":1,"q":2,"g":3,"own":4}`: `<plain>1</plain><o:q>2</o:q><o:g>3</o:g><t:own>4</t:own>`},
		reads: table{`<plain>1</plain><o:q>2</o:q><o:g>3</o:g><own xmlns="">4</own>`: `{"plain":1,"q":2,"g":3,"own":4}`},
	},
	"rebound prefixes and one local name in two namespaces": {
		echo: echo{
			schemas: schema(`targetNamespace="urn:o"`, `<element name="id" type="o:id"/><simpleType name="id"><restriction base="int"/></simpleType>`),
			globals: `<simpleType name="id"><restriction base="boolean"/></simpleType>`,
			content: sequence(`<element name="id" type="t:id"/><element xmlns:t="urn:o" ref="t:id"/>`),
		},
		both: table{`{"id":true,"{urn:o}id":1}`: `<t:id>true</t:id><o:id>1</o:id>`},
	},
	"attributes, their namespaces and simple content": {
		echo: echo{content: sequence(`<element name="price"><complexType><simpleContent><extension base="decimal">
			<attribute name="unit" type="string" form="qualified"/><attribute name="v" use="required" fixed="1"/><attribute ref="xml:lang"/>
			</extension></simpleContent></complexType></element>`)},
		both:    table{`{"price":{"@unit":"a\"\n","@v":"1","@lang":"en","#text":1.50}}`: `<t:price t:unit="a&quot;&#10;" v="1" xml:lang="en">1.50</t:price>`},
		writes:  table{`{"price":2}`: `<t:price v="1">2</t:price>`},
		refuses: table{`{"price":{"@v":"2","#text":1}}`: `price.@v: must be "1"`, `{"price":{"@unt":"a","#text":1}}`: `did you mean "@unit"`},
	},
	"schema order, choices in position and unknown keys": {
		echo: echo{content: sequence(`<element name="first" type="int"/>
			<choice><element name="a" type="int"/><sequence><element name="b" type="int"/><element name="c" type="int"/></sequence></choice><element name="last" type="int"/>`)},
		writes: table{`{"last":4,"c":3,"b":2,"first":1}`: `<t:first>1</t:first><t:b>2</t:b><t:c>3</t:c><t:last>4</t:last>`},
		refuses: table{
			`{"frist":1}`: `frist: is not a known field (did you mean "first"?)`, `{"a":1,"last":1}`: `first: is required`,
			`{"first":1,"last":1}`: `a or b: is required`, `{"first":1,"b":1,"last":1}`: `c: is required`,
			`{"first":1,"a":1,"b":1,"c":1,"last":1}`: `give only one`, `{"first":[1],"a":1,"last":1}`: `first: expected int, found a list`,
		},
	},
	"nil, absent, empty, zero and false stay apart": {
		echo:    echo{content: sequence(`<element name="s" type="string" nillable="true" minOccurs="0"/>` + optional("int", "boolean"))},
		both:    table{`{"s":null}`: `<t:s xsi:nil="true"/>`, `{"s":""}`: `<t:s></t:s>`, `{}`: ``, `{"int":0,"boolean":false}`: `<t:int>0</t:int><t:boolean>false</t:boolean>`},
		reads:   table{`<s xsi:nil="1"/><boolean> 1 </boolean>`: `{"s":null,"boolean":true}`, `<s xsi:nil="false">x</s>`: `{"s":"x"}`},
		refuses: table{`{"int":null}`: `int: cannot be null`},
	},
	"whatever can repeat is a list even of one": {
		echo: echo{
			globals: `<element name="r" type="int"/><group name="pair"><sequence><element name="k" type="int"/><element name="v" type="int"/></sequence></group>`,
			content: sequence(`<element name="n" type="int" minOccurs="0" maxOccurs="2"/><element ref="t:r" minOccurs="0" maxOccurs="unbounded"/><group ref="t:pair" minOccurs="0" maxOccurs="unbounded"/>`),
		},
		both:    table{`{"n":[1],"r":[2],"k":[3],"v":[4]}`: `<t:n>1</t:n>`, `{"k":[1,2],"v":[3,4]}`: `<t:k>1</t:k><t:v>3</t:v><t:k>2</t:k><t:v>4</t:v>`},
		writes:  table{`{"n":1,"r":[]}`: `<t:n>1</t:n>`},
		refuses: table{`{"n":[1,2,3]}`: `n: occurs 3 times, but at most 2 fit`, `{"r":[1,"x"]}`: `r[1]: "x" is not a valid int`, `{"k":[1,2],"v":[3]}`: `v: needs at least 2`},
	},
	"an earlier place leaves what a later one requires": {
		echo: echo{content: sequence(`<sequence maxOccurs="unbounded"><element name="a" type="int" maxOccurs="unbounded"/><element name="b" type="int"/></sequence>
			<element name="x" type="int" minOccurs="0" maxOccurs="9"/><element name="y" type="int"/><element name="x" type="int"/>`)},
		both: table{`{"a":[1,2,3],"b":[4,5],"x":[6,8],"y":7}`: `<t:a>2</t:a><t:b>4</t:b><t:a>3</t:a><t:b>5</t:b><t:x>6</t:x><t:y>7</t:y><t:x>8</t:x>`},
	},
	"abstract types are named in xsi:type": {
		echo: echo{
			globals: `<complexType name="Shape" abstract="true"><sequence><element name="id" type="int"/></sequence></complexType>
				<complexType name="Dot"><complexContent><extension base="t:Shape"/></complexContent></complexType>
				<complexType name="Disc"><complexContent><extension base="t:Shape"><sequence><element name="r" type="int"/></sequence></extension></complexContent></complexType>`,
			content: sequence(`<element name="s" type="t:Shape"/>`),
		},
		both:    table{`{"s":{"#type":"Disc","id":1,"r":2}}`: `<t:s xsi:type="t:Disc"><t:id>1</t:id><t:r>2</t:r></t:s>`},
		reads:   table{`<s xmlns:o="urn:t" xsi:type="o:Dot"><id>1</id></s>`: `{"s":{"#type":"Dot","id":1}}`},
		warns:   map[string][2]string{`<s xsi:type="o:Dot"><id>1</id></s>`: {`{"s":{"id":1}}`, `{urn:o}Dot is not derived from Shape`}},
		refuses: table{`{"s":{"id":1}}`: `set "#type" to one of Dot, Disc`, `{"s":{"#type":"Disk"}}`: `did you mean "Disc"`},
	},
	"a type derived from plain text keeps its attributes": {
		echo: echo{
			globals: `<complexType name="Code"><simpleContent><extension base="string"/></simpleContent></complexType>
				<complexType name="Listed"><simpleContent><extension base="t:Code"><attribute name="list" type="int"/></extension></simpleContent></complexType>`,
			content: sequence(`<element name="c" type="t:Code"/>`),
		},
		both:  table{`{"c":{"#type":"Listed","@list":1,"#text":"x"}}`: `<t:c xsi:type="t:Listed" list="1">x</t:c>`, `{"c":"x"}`: `<t:c>x</t:c>`},
		reads: table{`<c xsi:type="xsd:string">x</c>`: `{"c":"x"}`},
	},
	"a nil element with attributes, fixed values and exclusive dates": {
		echo: echo{content: sequence(`<element name="n" nillable="true" minOccurs="0"><complexType><simpleContent><extension base="int">
			<attribute name="why" use="required"/></extension></simpleContent></complexType></element><element name="b" type="boolean" fixed="1" minOccurs="0"/>` +
			restricted("after", "date", `<minExclusive value="2040-01-01"/>`) + restricted("before", "gYear", `<maxExclusive value="2000"/>`))},
		writes:  table{`{"n":{"@why":"unknown","#text":null},"b":true}`: `<t:n why="unknown" xsi:nil="true"/><t:b>1</t:b>`},
		refuses: table{`{"n":null}`: `n.@why: is required`},
	},
	"a typed DataSet is declared only as a wildcard": {
		echo: echo{content: sequence(`<element name="r"><complexType><sequence><any namespace="urn:o" processContents="lax"/></sequence></complexType></element>`)},
		reads: table{`<r><xsd:schema targetNamespace="urn:o" elementFormDefault="qualified"><xsd:element name="Stock"><xsd:complexType><xsd:choice maxOccurs="unbounded">
			<xsd:element name="T"><xsd:complexType><xsd:sequence><xsd:element name="n" type="xsd:int"/></xsd:sequence></xsd:complexType></xsd:element>
			</xsd:choice></xsd:complexType></xsd:element></xsd:schema><d:diffgram xmlns:d="urn:schemas-microsoft-com:xml-diffgram-v1">
			<Stock xmlns="urn:o"><T><n>5</n></T></Stock></d:diffgram></r>`: `{"r":{"T":[{"n":5}],"#dataset":"{urn:o}Stock"}}`},
	},
	"substitution groups": {
		echo: echo{
			globals: `<element name="pay" type="int" abstract="true"/><element name="cash" substitutionGroup="t:pay"/><element name="coin" substitutionGroup="t:cash"/>`,
			content: sequence(`<element ref="t:pay"/>`),
		},
		both:    table{`{"coin":1}`: `<t:coin>1</t:coin>`},
		refuses: table{`{}`: `cash or coin: is required`, `{"pay":1}`: `not a known field`},
	},
	"numbers are exact and digit strings keep their zeros": {
		echo:    echo{content: optional("long", "decimal", "double", "string")},
		both:    table{`{"long":9223372036854775807,"decimal":0.00000000000000000010,"double":"-INF","string":"0010"}`: `>0.00000000000000000010<`},
		writes:  table{`{"long":"12","decimal":1e3,"string":5}`: `<t:long>12</t:long><t:decimal>1000</t:decimal><t:string>5</t:string>`},
		reads:   table{`<long>+007</long><decimal>.50</decimal><double>1.5E2</double>`: `{"long":7,"decimal":0.50,"double":150}`},
		refuses: table{`{"long":9223372036854775808}`: `outside the range`, `{"long":1.5}`: `not a valid long`},
	},
	"valid dates keep their text": {
		echo:    echo{content: optional("date", "dateTime", "duration")},
		both:    table{`{"date":"2024-02-29+01:00","dateTime":"2024-01-01T24:00:00","duration":"-P1DT2.5S"}`: `>2024-02-29+01:00<`, `{"dateTime":"2024-01-01T00:00:00.1234567Z"}`: `567Z<`},
		refuses: table{`{"date":"2023-02-29"}`: `not a valid date, such as 2024-01-31`, `{"duration":"PT"}`: `not a valid duration`, `{"dateTime":"2024-01-01"}`: `not a valid dateTime`},
	},
	"invalid scalars pass on with a warning": {
		echo: echo{content: optional("date", "dateTime", "boolean")},
		warns: map[string][2]string{
			`<date>0000-00-00</date>`:                  {`{"date":"0000-00-00"}`, `date: "0000-00-00" is not a valid date`},
			`<dateTime>2024-01-01 10:00:00</dateTime>`: {`{"dateTime":"2024-01-01 10:00:00"}`, `not a valid dateTime`},
			`<boolean/>`: {`{"boolean":""}`, `not a valid boolean`},
		},
	},
	"a reply that differs from the contract is kept": {
		echo:  echo{content: sequence(`<element name="a" type="int"/><element name="b" type="int" minOccurs="0"/>`)},
		reads: table{`<b>2</b><a>1</a>`: `{"b":2,"a":1}`},
		warns: map[string][2]string{
			`<a>1</a><new><x>1</x></new>`: {`{"a":1,"new":{"x":"1"}}`, `new: is not a known field`},
			`<b>2</b>`:                    {`{"b":2}`, `a: is required but missing`},
			`<a>1</a><a>2</a><a>3</a>`:    {`{"a":[1,2,3]}`, `a: occurs 3 times`},
			`<o:a>1</o:a>`:                {`{"a":1}`, `a: is in the namespace urn:o, but belongs in urn:t`},
			`<a><x/></a>`:                 {`{"a":{"x":""}}`, `a: expected int, found the element x`},
		},
	},
	"a DataSet is tables of rows": {
		echo: echo{content: sequence(`<element name="r"><complexType><sequence><element ref="xsd:schema"/><any/></sequence></complexType></element>`)},
		both: table{`{"r":{"Line Item":[{"n":1,"s":"x"},{"n":2.5}],"None":[],"#dataset":"{urn:o}Stock"}}`: `<o:Line_x0020_Item><o:n>1</o:n>`},
		reads: table{`<r><xsd:schema xmlns=""><xsd:element name="NewDataSet"><xsd:complexType><xsd:choice maxOccurs="unbounded">
			<xsd:element name="T"><xsd:complexType><xsd:sequence><xsd:element name="n" type="xsd:int"/></xsd:sequence></xsd:complexType></xsd:element>
			</xsd:choice></xsd:complexType></xsd:element></xsd:schema><d:diffgram xmlns:d="urn:schemas-microsoft-com:xml-diffgram-v1" xmlns="">
			<NewDataSet><T d:id="T1"><n>5</n></T></NewDataSet><d:before><T><n>4</n></T></d:before></d:diffgram></r>`: `{"r":{"T":[{"n":5}]}}`},
	},
	"wildcards survive a round trip": {
		echo: echo{content: sequence(`<element name="id" type="int"/><any processContents="lax" minOccurs="0" maxOccurs="unbounded"/>`) + `<anyAttribute/>`},
		both: table{
			`{"@{urn:o}k":"v","id":1,"Name":"x","{urn:o}e":[{"@a":"1","c":["x","y"],"{}d":null},"z"]}`: `<t:Name>x</t:Name><o:e a="1"><o:c>x</o:c><o:c>y</o:c><d xsi:nil="true"/></o:e><o:e>z</o:e>`,
		},
		reads:   table{`<id>1</id><id>1</id><Name>x</Name>`: `{"id":1,"Name":"x"}`},
		refuses: table{`{"id":1,"@xmlns":"urn:x"}`: `not a known field`, `{"id":1,"@a=\"\" b":"x"}`: `not a known field`},
	},
	"an undefined type is untyped": {
		echo: echo{content: sequence(`<element name="x" type="o:Lost"/>`)},
		both: table{`{"x":{"a":"1"}}`: `<t:x><t:a>1</t:a></t:x>`},
	},
	"text is untouched and escaped once": {
		echo:    echo{content: optional("string")},
		both:    table{`{"string":" <a>&amp;]]>\r\n "}`: "> &lt;a&gt;&amp;amp;]]&gt;&#13;\n <"},
		reads:   table{`<string> a<![CDATA[<b>&amp;]]><!-- c -->d </string>`: `{"string":" a<b>&amp;d "}`, `<string>&#xD83D;&#56550;!</string>`: `{"string":"📦!"}`},
		refuses: table{`{"string":"a\u0001"}`: `string: holds a control character`},
	},
	"mixed content": {
		echo:  echo{content: sequence(`<element name="p"><complexType mixed="true">` + optional("int") + `</complexType></element>`)},
		both:  table{`{"p":{"int":1,"#text":"ab"}}`: `<t:p>ab<t:int>1</t:int></t:p>`},
		reads: table{`<p>a<int>1</int>b</p>`: `{"p":{"int":1,"#text":"ab"}}`},
	},
	"lists, unions and QNames": {
		echo: echo{content: sequence(`<element name="l" minOccurs="0"><simpleType><list itemType="byte"/></simpleType></element>
			<element name="u" minOccurs="0"><simpleType><union memberTypes="int date"/></simpleType></element>` + optional("QName"))},
		both:    table{`{"l":[1,2],"u":3,"QName":"{urn:o}x"}`: `<t:l>1 2</t:l><t:u>3</t:u><t:QName>o:x</t:QName>`, `{"l":[],"u":"2024-01-01"}`: `<t:l></t:l>`},
		refuses: table{`{"l":[1,300]}`: `300 is outside the range [-128, 127]`, `{"u":"x"}`: `not a valid union`},
	},
	"facets": {
		echo: echo{content: sequence(restricted("e", "string", `<enumeration value="OPEN"/><enumeration value="SHUT"/>`) +
			restricted("p", "string", `<pattern value="[A-Z-[AEIOU]]{2}\d+"/><minLength value="7"/>`) +
			restricted("d", "decimal", `<minExclusive value="10"/><totalDigits value="4"/><fractionDigits value="2"/>`) +
			restricted("s", "string", `<maxLength value="2"/>`) + restricted("b", "boolean", `<pattern value="0|1"/>`))},
		both: table{`{"p":"BC12345","d":10.500,"s":"éé","b":true}`: `<t:b>1</t:b>`},
		refuses: table{
			`{"e":"open"}`: `not one of OPEN, SHUT (did you mean "OPEN"?)`, `{"p":"AB12345"}`: `does not match`, `{"p":"BC1"}`: `at least 7`,
			`{"d":10}`: `outside the range (10, …)`, `{"d":11.111}`: `2 decimal places`, `{"d":111.11}`: `4 digits`, `{"s":"abc"}`: `at most 2`,
		},
	},
	"recursive types": {
		echo: echo{
			globals: `<complexType name="Node"><choice><element name="next" type="t:Node"/><element name="end" type="int"/></choice></complexType>`,
			content: sequence(`<element name="n" type="t:Node"/>`),
		},
		both:    table{`{"n":{"next":{"next":{"end":1}}}}`: `<t:next><t:next><t:end>`},
		refuses: table{`{"n":` + strings.Repeat(`{"next":`, 300) + `{"end":1}` + strings.Repeat(`}`, 301): `nested more than`},
	},
	"a bare body of several parts": {
		echo: echo{globals: `<element name="A" type="int"/><element name="B" type="string"/>`, parts: `<part name="a" element="t:A"/><part name="b" element="t:B"/>`},
		both: table{`{"A":1,"B":"x"}`: `<t:A>1</t:A><t:B>x</t:B>`},
	},
	"the rpc wrapper takes the body's namespace and its parts none": {
		echo:  echo{style: "rpc", binding: `<soap:body use="literal" namespace="urn:rpc"/>`, parts: `<part name="a" type="xsd:int"/>`},
		both:  table{`{"a":1}`: `<rpc:Op><a>1</a></rpc:Op>`},
		reads: table{`<r:OpResponse xmlns:r="urn:rpc"><return>1</return></r:OpResponse>`: `{"a":1}`},
		warns: map[string][2]string{
			`<r:OpResponse xmlns:r="urn:rpc"><trace>9</trace><a>1</a></r:OpResponse>`: {`{"trace":"9","a":1}`, `trace: is not a known field`},
			``: {`{}`, `the Body is empty`},
		},
	},
}

func arrayType(name, item string) string {
	return `<complexType name="` + name + `"><complexContent><restriction base="soapenc:Array">
		<attribute ref="soapenc:arrayType" xmlns:w="http://schemas.xmlsoap.org/wsdl/" w:arrayType="` + item + `"/></restriction></complexContent></complexType>`
}

const node = `<complexType name="Node"><all><element name="n" type="int"/><element name="next" type="t:Node" minOccurs="0"/></all></complexType>`

var encodedMappings = map[string]mapping{
	"references to siblings, nested elements and scalars": {
		echo: encoded(`<part name="a" type="t:Node"/><part name="b" type="t:Node"/>`, node),
		both: table{`{"a":{"n":1},"b":null}`: `<rpc:Op soap:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"><a xsi:type="t:Node"><t:n xsi:type="xsd:int">1</t:n></a>`},
		reads: table{
			`<o:R><a href="#1"/><b href="#2"/></o:R><x id="1"><n href="#3"/><next id="2"><n>2</n></next></x><soapenc:int id="3">1</soapenc:int>`: `{"a":{"n":1,"next":{"n":2}},"b":{"n":2}}`,
			`<x id="1"><n>1</n></x><o:R><a href="#1"/><b xsi:nil="1"/></o:R>`:                                                                    `{"a":{"n":1},"b":null}`,
			`<x id="1" soapenc:root="0"><n>1</n></x><o:R><a href="#1"/><b href="#1"/></o:R>`:                                                     `{"a":{"n":1},"b":{"n":1}}`,
			`<o:R><r:result xmlns:r="http://www.w3.org/2003/05/soap-rpc">a</r:result><a enc:id="1"><n>1</n></a><b enc:ref="1"/></o:R>`:           `{"a":{"n":1},"b":{"n":1}}`,
		},
		warns: map[string][2]string{
			`<o:R><a href="#1"/><b xsi:nil="1"/></o:R><x id="1"><n>1</n><next href="#1"/></x>`: {`{"a":{"n":1,"next":null},"b":null}`, `a.next: refers to "1", which contains it`},
			`<o:R><a href="#9"/><b xsi:nil="1"/></o:R>`:                                        {`{"a":null,"b":null}`, `which no element has`},
		},
	},
	"arrays are read by position": {
		echo: encoded(`<part name="a" type="t:Ints"/>`, arrayType("Ints", "xsd:int[]")),
		both: table{`{"a":[1,null]}`: `<a xsi:type="t:Ints" soapenc:arrayType="xsd:int[2]"><item xsi:type="xsd:int">1</item>`, `{"a":[]}`: `int[0]`},
		reads: table{
			`<o:R><a xsi:type="soapenc:Array"><x>1</x><y>2</y></a></o:R>`:                    `{"a":[1,2]}`,
			`<o:R><a soapenc:offset="[1]"><i>1</i><i soapenc:position="[3]">2</i></a></o:R>`: `{"a":[null,1,null,2]}`,
		},
	},
	"an array stands for an element that repeats": {
		echo: encoded(`<part name="a" type="t:Order"/>`, `<complexType name="Ints"><sequence><element name="int" type="int" maxOccurs="9"/></sequence></complexType>
			<complexType name="Order"><sequence><element name="n" type="int" minOccurs="0" maxOccurs="9"/><element name="w" type="t:Ints" minOccurs="0"/></sequence></complexType>`),
		reads: table{
			`<o:R><a><n href="#1"/></a></o:R><x id="1" soapenc:arrayType="xsd:int[2]"><i>1</i><i>2</i></x>`:             `{"a":{"n":[1,2]}}`,
			`<o:R><a><n soapenc:arrayType="xsd:int[0]"/><w soapenc:arrayType="xsd:int[1]"><item>3</item></w></a></o:R>`: `{"a":{"w":{"int":[3]}}}`,
		},
	},
	"arrays of several dimensions and of arrays": {
		echo: encoded(`<part name="grid" type="t:Grid"/><part name="jagged" type="t:Jagged"/>`, arrayType("Grid", "xsd:int[,]")+arrayType("Jagged", "xsd:int[][]")),
		both: table{`{"grid":[[1,2,3],[4,5,6]],"jagged":[[1],[2,3]]}`: `"xsd:int[2,3]"`, `{"grid":[],"jagged":[[]]}`: `"xsd:int[][1]"`},
		reads: table{
			`<o:R><grid soapenc:arrayType="xsd:int[2,3]"><i soapenc:position="[1,0]">4</i></grid><jagged/></o:R>`: `{"grid":[[null,null,null],[4,null,null]],"jagged":[]}`,
		},
		refuses: table{`{"grid":[[1],[2,3]],"jagged":[]}`: `lists of one length`},
	},
	"maps, declared or within anyType": {
		echo: encoded(`<part name="m" type="apache:Map"/><part name="any" type="xsd:anyType"/>`, ``),
		both: table{`{"m":{"a b":1},"any":[{"k":true},"x",{}]}`: `<item><key xsi:type="xsd:string">a b</key><value xsi:type="xsd:int">1</value></item>`},
		reads: table{
			`<o:R><m/><any xsi:type="apache:Map"><item><key xsi:type="xsd:int">7</key><value soapenc:arrayType="xsd:int[1]"><i>1</i></value></item></any></o:R>`: `{"m":{},"any":{"7":[1]}}`,
		},
	},
	"SOAP 1.2 encoding": {
		echo: echo{
			style: "rpc", binding: `<soap:body use="encoded" namespace="urn:rpc" encodingStyle="http://www.w3.org/2003/05/soap-encoding"/>`,
			parts: `<part name="grid" type="t:Grid"/>`, globals: arrayType("Grid", "xsd:int[,]"),
		},
		both: table{`{"grid":[[1,2],[3,4]]}`: `enc:itemType="xsd:int" enc:arraySize="2 2"`},
	},
}

func TestMappingsAreValid(t *testing.T) {
	for _, name := range []string{"facets", "substitution groups", "abstract types are named in xsi:type", "lists, unions and QNames", "a nil element with attributes, fixed values and exclusive dates"} {
		c, _ := load(t, literalMappings[name].String())
		if n, err := lint(t, c); err != nil || n != 2 {
			t.Errorf("%s: xmllint passed %d envelopes: %v", name, n, err)
		}
	}
}

func TestLiteralMapping(t *testing.T) {
	for name, m := range literalMappings {
		t.Run(name, m.test)
	}
}

func TestEncodedMapping(t *testing.T) {
	for name, m := range encodedMappings {
		t.Run(name, m.test)
	}
}
