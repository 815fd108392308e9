package xsd

import (
	"encoding/xml"
	"maps"
	"strings"

	"castile/internal/xmlin"
)

// builtins holds the types of XML Schema, of both SOAP encodings and of Apache SOAP.
var builtins = map[xml.Name]*Type{}

var (
	// AnyType admits any value. It also stands in for a type that a contract names but never defines.
	AnyType = untyped(xml.Name{Space: Namespace, Local: "anyType"})

	structType = untyped(xml.Name{Space: Encoding11Namespace, Local: "Struct"})
	anyElement = &Element{Name: xml.Name{Local: "item"}, Type: AnyType, Nillable: true}
	anyArray   = &Type{Name: xml.Name{Space: Encoding11Namespace, Local: "Array"}, form: arrayForm, item: anyElement, rank: 1}
	mapName    = xml.Name{Space: apacheNamespace, Local: "Map"}
)

func untyped(name xml.Name) *Type {
	return &Type{Name: name, form: untypedForm, mixed: true, anyAttribute: true}
}

func builtin(local string) *Type { return builtins[xml.Name{Space: Namespace, Local: local}] }

// Binary returns the type xsd:base64Binary.
func Binary() *Type { return builtin("base64Binary") }

func init() {
	define := func(names string, s simple) {
		for local := range strings.FieldsSeq(names) {
			s := s
			s.builtin = local
			for _, space := range []string{Namespace, Encoding11Namespace, Encoding12Namespace} {
				name := xml.Name{Space: space, Local: local}
				builtins[name] = &Type{Name: name, key: local, text: &s}
			}
		}
	}
	matching := func(source string) simple { return simple{collapse: true, patterns: []*pattern{newPattern(source)}} }
	define("string normalizedString anySimpleType", simple{})
	define("token anyURI uriReference", simple{collapse: true})
	define("language", matching(`[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*`))
	define("Name", matching(`\i\c*`))
	define("NCName ID IDREF ENTITY", matching(`[\i-[:]][\c-[:]]*`))
	define("NMTOKEN", matching(`\c+`))
	define("NMTOKENS IDREFS ENTITIES", simple{primitive: listKind, item: builtin("NMTOKEN").text, minLength: 1})
	define("boolean", simple{primitive: booleanKind})
	define("decimal", simple{primitive: decimalKind})
	define("float double", simple{primitive: floatKind})
	define("duration", simple{primitive: durationKind})
	define("base64Binary base64", simple{primitive: base64Kind})
	define("hexBinary", simple{primitive: hexKind})
	define("QName NOTATION", simple{primitive: qnameKind})
	for local, layout := range layouts {
		define(local, simple{primitive: temporalKind, layout: layout})
	}
	for local, limits := range map[string][2]string{
		"integer": {}, "nonNegativeInteger": {"0"}, "positiveInteger": {"1"},
		"nonPositiveInteger": {"", "0"}, "negativeInteger": {"", "-1"},
		"long": {"-9223372036854775808", "9223372036854775807"}, "unsignedLong": {"0", "18446744073709551615"},
		"int": {"-2147483648", "2147483647"}, "unsignedInt": {"0", "4294967295"},
		"short": {"-32768", "32767"}, "unsignedShort": {"0", "65535"},
		"byte": {"-128", "127"}, "unsignedByte": {"0", "255"},
	} {
		define(local, simple{primitive: integerKind, lower: bound{text: limits[0]}, upper: bound{text: limits[1]}})
	}
	maps.Copy(builtins, map[xml.Name]*Type{
		AnyType.Name: AnyType, {Space: Namespace, Local: "ur-type"}: AnyType,
		structType.Name: structType, {Space: Encoding12Namespace, Local: "Struct"}: structType,
		anyArray.Name: anyArray, {Space: Encoding12Namespace, Local: "Array"}: anyArray,
		mapName: {Name: mapName, key: "Map", form: mapForm},
	})
}

// modern maps the namespaces of XML Schema's drafts, which old stacks still send, to the final ones.
func modern(namespace string) string {
	switch namespace {
	case "http://www.w3.org/1999/XMLSchema", "http://www.w3.org/2000/10/XMLSchema":
		return Namespace
	case "http://www.w3.org/1999/XMLSchema-instance", "http://www.w3.org/2000/10/XMLSchema-instance":
		return InstanceNamespace
	}
	return namespace
}

// IsSchema reports whether e is an xsd:schema element.
func IsSchema(e *xmlin.Element) bool {
	return e.Name.Local == "schema" && modern(e.Name.Space) == Namespace
}

const swaRefNamespace = "http://ws-i.org/profiles/basic/1.1/xsd"

const mimeTypes = `<attribute name="contentType" type="string"/><attribute name="expectedContentTypes" type="string"/>
	<complexType name="base64Binary"><simpleContent><extension base="base64Binary">
		<attribute ref="t:contentType"/></extension></simpleContent></complexType>
	<complexType name="hexBinary"><simpleContent><extension base="hexBinary">
		<attribute ref="t:contentType"/></extension></simpleContent></complexType>`

const encodingAttributes = `<attributeGroup name="commonAttributes"/><attributeGroup name="arrayAttributes"/>
	<attribute name="arrayType"/><attribute name="offset"/><attribute name="itemType"/><attribute name="arraySize"/>`

// wellKnown holds what contracts use of the schemas that they import from standards bodies.
var wellKnown = map[string]string{
	Namespace:           ``,
	wsdlNamespace:       `<attribute name="arrayType"/><attribute name="required" type="boolean"/>`,
	Encoding11Namespace: encodingAttributes,
	Encoding12Namespace: encodingAttributes,
	xmlin.XMLNamespace: `<attribute name="lang"/><attribute name="space" default="preserve"/><attribute name="base"/><attribute name="id" type="ID"/>
		<attributeGroup name="specialAttrs"><attribute ref="xml:lang"/><attribute ref="xml:space"/>
		<attribute ref="xml:base"/><attribute ref="xml:id"/></attributeGroup>`,
	"http://www.w3.org/2005/05/xmlmime": mimeTypes,
	"http://www.w3.org/2004/11/xmlmime": mimeTypes,
	xopNamespace: `<element name="Include" type="t:Include"/>
		<complexType name="Include"><attribute name="href" type="anyURI" use="required"/></complexType>`,
	swaRefNamespace: `<simpleType name="swaRef"><restriction base="anyURI"/></simpleType>`,
	apacheNamespace: `<simpleType name="DataHandler"><restriction base="base64Binary"/></simpleType>
		<complexType name="Vector"><sequence><element name="item" minOccurs="0" maxOccurs="unbounded"/></sequence></complexType>`,
}

// WellKnown reports whether a namespace's schema is built in, so that an import of it needs no file.
func WellKnown(namespace string) bool {
	_, ok := wellKnown[modern(namespace)]
	return ok
}
