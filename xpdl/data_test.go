package xpdl_test

import (
	"fmt"
	"strings"
	"testing"

	"castile/internal/xmlin"
	"castile/xpdl"
)

func typeText(t *xpdl.Type) string {
	parts := append([]string{}, t.Values...)
	for _, m := range t.Members {
		parts = append(parts, m.Name+":"+typeText(m.Type))
	}
	switch {
	case t.Item != nil:
		parts = append(parts, typeText(t.Item))
	case t.Declaration != nil:
		parts = append(parts, typeText(t.Declaration.Type))
	case t.Kind == xpdl.External:
		parts = append(parts, t.Reference.Location, t.Reference.Xref)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s(%s)", t.Kind, strings.Join(parts, " ")), "()")
}

func TestTypes(t *testing.T) {
	const integer = `<BasicType Type="integer"/>`
	for written, want := range map[string]string{
		``:                                     "ANY",
		integer:                                "INTEGER",
		`<DeclaredType Id="Count"/>`:           "DECLARED(INTEGER)",
		`<ListType>` + integer + `</ListType>`: "LIST(INTEGER)",
		`<ArrayType LowerIndex="1" UpperIndex="3">` + integer + `</ArrayType>`:                        "ARRAY(INTEGER)",
		`<RecordType><Member Name="n">` + integer + `</Member><Member/></RecordType>`:                 "RECORD(n:INTEGER :ANY)",
		`<UnionType><Member>` + integer + `</Member></UnionType>`:                                     "UNION(:INTEGER)",
		`<EnumerationType><EnumerationValue Name="a"/><EnumerationValue Name="b"/></EnumerationType>`: "ENUMERATION(a b)",
		`<ExternalReference location="types.XSD" xref="Order"/>`:                                      "EXTERNAL(types.XSD Order)",
		`<ExternalReference location="java.lang.Long[]"/>`:                                            "LIST(INTEGER)",
	} {
		p := model{
			inPackage: `<TypeDeclarations><TypeDeclaration Id="Count">` + integer + `</TypeDeclaration></TypeDeclarations>`,
			inProcess: `<DataFields><DataField Id="f"><DataType>` + written + `</DataType></DataField>
				<DataField Id="list" IsArray="TRUE"><DataType>` + written + `</DataType></DataField></DataFields>`,
		}.parse(t)
		equal(t, typeText(p.Field("f").Type), want)
		equal(t, typeText(p.Field("list").Type), "LIST("+want+")")
	}
}

func TestInlineSchemaStandsAlone(t *testing.T) {
	p := model{inPackage: `<TypeDeclarations xmlns:s="http://www.w3.org/2001/XMLSchema"><TypeDeclaration Id="T"><SchemaType>
		<s:schema><s:element name="n" type="s:int"/></s:schema></SchemaType></TypeDeclaration></TypeDeclarations>`}.parse(t)
	schema, err := xmlin.Parse("schema", p.Package.Type("T").Type.Schema)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, schema.Child("element").Name.Space, "http://www.w3.org/2001/XMLSchema")
}

func TestInitialValuesAndScopes(t *testing.T) {
	p := model{
		inPackage: `<Script Type="Text/JavaScript"/>` + field("shared", "STRING", `<InitialValue>1 + 1</InitialValue>`) + field("own", "STRING"),
		inProcess: `<FormalParameters><FormalParameter Id="n" Mode="OUT"><DataType><BasicType Type="INTEGER"/></DataType></FormalParameter></FormalParameters>` +
			field("n", "INTEGER", `<InitialValue>7</InitialValue>`) + field("own", "FLOAT", `<InitialValue ScriptType="text/python">1 + 1</InitialValue>`),
	}.parse(t)
	var got []string
	for _, f := range p.Data() {
		got = append(got, fmt.Sprint(f.ID, " ", f.Mode, " ", f.Initial.Text, " ", f.Literal, " ", f.Initial.Language))
	}
	equal(t, got, []string{"n 2 7 true text/javascript", "own 0 1 + 1 false text/python", "shared 0 1 + 1 true text/javascript"})
}

func TestApplicationsAndTheirCalls(t *testing.T) {
	p := model{
		namespace: v1,
		inPackage: `<Applications><Application Id="soap"><ExternalReference location="erp.wsdl" xref="Reserve"/></Application>
			<Application Id="java"><ExternalReference location="com.acme.Stock" xref="reserve"/></Application>
			<Application Id="script"><Type><Script><Expression>a = 1</Expression></Script></Type></Application></Applications>`,
		activities: act("a", `<Implementation><Tool Id="soap">`+actuals("sku", " 2 ")+`</Tool><Tool Id="java"/><Tool Id="script"/></Implementation>`) +
			act("b", `<Implementation><Reference ActivityId="a"/></Implementation>`),
	}.parse(t)
	for _, a := range p.Activities {
		equal(t, a.Kind, xpdl.ApplicationTask)
		equal(t, arguments(a.Calls[0].Arguments), []string{"sku", "2"})
		equal(t, []string{operation(a.Calls[0].Operation), operation(a.Calls[1].Operation), a.Calls[1].Application.Native, a.Calls[2].Script.Text},
			[]string{"erp.wsdl|||Reserve", "", "com.acme.Stock", "a = 1"})
	}
}

func TestServiceTask(t *testing.T) {
	p := model{
		inProcess: `<PartnerLinks><PartnerLink Id="erp"><PartnerRole ServiceName="Stock" PortName="Soap">
			<EndPoint><ExternalReference location="erp.wsdl"/></EndPoint></PartnerRole></PartnerLink></PartnerLinks>`,
		activities: act("a", task(`<TaskService><MessageIn>`+actuals("sku")+`</MessageIn>
			<MessageOut><DataMappings><DataMapping Formal="id" Direction="OUT"><Actual>ref</Actual></DataMapping></DataMappings></MessageOut>
			<WebServiceOperation OperationName="Reserve"><Partner PartnerLinkId="erp"/></WebServiceOperation>
			<WebServiceFaultCatch FaultName="NoStock"><TransitionRef Id="ac"/></WebServiceFaultCatch>
			<WebServiceFaultCatch><TransitionRef Id="ad"/></WebServiceFaultCatch></TaskService>`)) + acts("b c d"),
		transitions: edges("a>b a>c a>d"),
	}.parse(t)
	a := p.Activities[0]
	equal(t, operation(a.Operation), "erp.wsdl|Stock|Soap|Reserve")
	equal(t, append(arguments(a.Request.Arguments), arguments(a.Reply.Arguments)...), []string{"sku", "id->ref"})
	equal(t, exits(a), ": b, c on:NoStock, d on others")
}
