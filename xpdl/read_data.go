package xpdl

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"castile/finding"
)

var modes = map[string]Mode{"IN": In, "OUT": Out, "INOUT": InOut}

func (r *reader) readFields(owner *node) []*Field {
	return each(owner.list("DataFields", "DataField"), r.readField)
}

func (r *reader) readParameters(owner *node) []*Field {
	return each(owner.list("FormalParameters", "FormalParameter"), func(n *node) *Field {
		f := r.readField(n)
		f.Mode = choose(r, n, "Mode", modes, In)
		return f
	})
}

// mergeIntoParameters removes the data fields that only restate a parameter, as Shark and Joget want them to.
func mergeIntoParameters(fields, parameters []*Field) []*Field {
	declared := byID(parameters)
	return slices.DeleteFunc(fields, func(f *Field) bool {
		p := declared[f.ID]
		if p == nil || p.Type.Kind != f.Type.Kind {
			return false
		}
		if p.Initial.Text == "" {
			p.Initial, p.Literal = f.Initial, f.Literal
		}
		return true
	})
}

var identifier = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*$`)

func (r *reader) readField(n *node) *Field {
	initial := n.child("InitialValue")
	f := &Field{
		Type:     r.readType(n.child("DataType"), n.pos),
		Initial:  r.expr(initial),
		Literal:  scriptLanguage(initial) == "",
		ReadOnly: n.flag("ReadOnly"), Required: n.flag("Required"), Correlation: n.flag("Correlation"),
	}
	r.element(&f.Element, n)
	if !identifier.MatchString(f.ID) && identifier.MatchString(f.Name) {
		f.ID = f.Name // no expression could use an id such as 3 or a GUID
	}
	if length := n.child("Length"); length.text() != "" {
		f.Type.Length = r.number(length, "Length", length.text())
	}
	if n.flag("IsArray") {
		f.Type = &Type{Kind: List, Pos: n.pos, Item: f.Type}
	}
	return f
}

// renameReferences rewrites each expression that is just the Id of a field which goes by its Name. A number stays a number.
func (r *reader) renameReferences() {
	renamed := map[string]string{}
	for _, f := range r.pkg.fields() {
		if id := r.node(&f.Element).attr("Id"); id != f.ID && strings.Trim(id, "0123456789.") != "" {
			renamed[id] = f.ID
		}
	}
	if len(renamed) > 0 {
		r.rewriteExprs(func(text string) string { return cmp.Or(renamed[text], text) })
	}
}

// quoted matches one string literal.
var quoted = regexp.MustCompile(`^("[^"]*"|'[^']*')$`)

// quotedInitialValues reads text in quotes as the expression that XPDL 2 declares it to be, where no producer's habit is known.
func quotedInitialValues(r *reader) {
	for _, f := range r.pkg.fields() {
		if r.bpmn() && quoted.MatchString(f.Initial.Text) {
			f.Literal = false
		}
	}
}

func (r *reader) readTypeDeclaration(n *node) *TypeDeclaration {
	d := &TypeDeclaration{Type: r.readType(n, n.pos)}
	r.element(&d.Element, n)
	return d
}

var basicTypes = map[string]TypeKind{
	"STRING": String, "FLOAT": Float, "INTEGER": Integer, "BOOLEAN": Boolean,
	"DATETIME": DateTime, "DATE": Date, "TIME": Time, "REFERENCE": Ref, "PERFORMER": Performer,
}

// readType reads the type within holder. With none, the type is Any.
func (r *reader) readType(holder *node, at finding.Pos) *Type {
	t := &Type{Kind: Any, Pos: at}
	r.types = append(r.types, t)
	n := holder.child("BasicType", "PlainType", "DeclaredType", "SchemaType", "ExternalReference",
		"RecordType", "UnionType", "EnumerationType", "ArrayType", "ListType")
	if n == nil {
		return t
	}
	t.Pos = n.pos
	switch {
	case n.is("BasicType", "PlainType"):
		t.Kind = choose(r, n, "Type", basicTypes, Any)
		t.Length = r.number(n, "Length", n.child("Length").text())
		t.Precision = r.number(n, "Precision", n.child("Precision").text())
		t.Scale = r.number(n, "Scale", n.child("Scale").text())
	case n.is("DeclaredType"):
		t.Kind, t.Name = Declared, n.attr("Id")
	case n.is("SchemaType"):
		if schema := n.vendor("schema"); schema != nil {
			t.Kind, t.Schema = Schema, schema.xml.XML()
		}
	case n.is("ExternalReference"):
		t.Kind, t.Reference = External, readReference(n)
	case n.is("RecordType"):
		t.Kind, t.Members = Record, each(n.all("Member"), r.readMember)
	case n.is("UnionType"):
		t.Kind, t.Members = Union, each(n.all("Member"), r.readMember)
	case n.is("EnumerationType"):
		t.Kind, t.Values = Enumeration, each(n.all("EnumerationValue"), func(v *node) string { return v.attr("Name") })
	case n.is("ArrayType"):
		t.Kind, t.Item = Array, r.readType(n, n.pos)
		t.Lower, t.Upper = r.number(n, "LowerIndex", n.attr("LowerIndex")), r.number(n, "UpperIndex", n.attr("UpperIndex"))
	default:
		t.Kind, t.Item = List, r.readType(n, n.pos)
	}
	return t
}

func (r *reader) readMember(n *node) Member {
	return Member{Name: n.attr("Name", "Id"), Type: r.readType(n, n.pos)}
}

var (
	javaClass = regexp.MustCompile(`^([a-z_]\w*\.)+[A-Z][\w$]*(<.*>|\[\])?$`)
	javaTypes = map[string]TypeKind{
		"java.lang.String": String, "java.lang.Boolean": Boolean,
		"java.lang.Long": Integer, "java.lang.Integer": Integer, "java.lang.Short": Integer, "java.math.BigInteger": Integer,
		"java.lang.Double": Float, "java.lang.Float": Float, "java.math.BigDecimal": Float,
		"java.util.Date": DateTime, "java.util.Calendar": DateTime,
	}
)

// namesXML reports whether an ExternalReference could lead to a WSDL or XSD, and not to a class or a vendor's model.
func namesXML(location string) bool {
	switch strings.ToLower(path.Ext(location)) {
	case ".wsdl", ".xsd", ".xml":
		return true
	case ".bom":
		return false
	}
	return !javaClass.MatchString(location) && strings.ContainsAny(location, "./")
}

// replaceVendorType gives an External type that no schema describes the nearest type of XPDL's own.
func (r *reader) replaceVendorType(t *Type) {
	location := t.Reference.Location
	if item, ok := strings.CutSuffix(strings.Replace(location, "<>", "[]", 1), "[]"); ok {
		t.Kind, t.Item = List, &Type{Pos: t.Pos, Reference: t.Reference}
		t, location = t.Item, item
	}
	if t.Kind = javaTypes[location]; t.Kind == "" {
		t.Kind = Any
		r.once(finding.Info, "vendor-type", t.Pos, "a type that only the modelling tool knows accepts any value",
			"declare it with an XML schema to have its values checked")
	}
}

func (r *reader) readArguments(owner *node) []Argument {
	arguments := each(owner.list("ActualParameters", "ActualParameter"), func(n *node) Argument {
		if inner := n.child("FormalExpression", "Source"); inner != nil {
			return Argument{Formal: n.attr("Target"), Value: r.expr(inner)}
		}
		return Argument{Value: r.expr(n)}
	})
	return append(arguments, each(owner.list("DataMappings", "DataMapping"), r.readMapping)...)
}

func (r *reader) readMapping(n *node) Argument {
	n.child("TestValue").settle()
	return Argument{Formal: n.attr("Formal"), Mode: choose(r, n, "Direction", modes, In), Value: r.expr(n.child("Actual"))}
}

func (r *reader) readMessage(n *node) *Message {
	if n == nil {
		return nil
	}
	return &Message{
		ID: n.attr("Id"), Name: n.attr("Name"), Pos: n.pos,
		From: n.attr("From"), To: n.attr("To"), FaultName: n.attr("FaultName"),
		Arguments: r.readArguments(n),
	}
}

func (r *reader) readApplications(owner *node) []*Application {
	return each(owner.list("Applications", "Application"), r.readApplication)
}

func (r *reader) readApplication(n *node) *Application {
	kind := n.child("Type")
	a := &Application{
		Parameters: r.readParameters(n),
		Reference:  readReference(n.child("ExternalReference")),
		Operation:  r.readOperation(kind.child("WebService")),
		Script:     r.expr(kind.child("Script")),
		Form:       kind.child("Form").settle() != nil,
	}
	r.element(&a.Element, n)
	if native := kind.child("Ejb", "Pojo", "Xslt", "BusinessRule").settle(); native != nil {
		a.Native = strings.TrimSpace(native.name + " " + native.child("Class", "JndiName", "RuleName").text() + native.attr("location"))
	}
	switch ref := a.Reference; {
	case ref == nil || a.Operation != nil:
	case !namesXML(ref.Location):
		a.Native = ref.Location
	case ref.Xref != "":
		a.Operation = &Operation{Location: ref.Location, Name: ref.Xref, Pos: ref.Pos}
	}
	return a
}

// readOperation reads the WebServiceOperation within owner. One with no name says nothing.
func (r *reader) readOperation(owner *node) *Operation {
	n := owner.child("WebServiceOperation").settle()
	if n.attr("OperationName") == "" {
		return nil
	}
	service := n.child("Service")
	if partner := n.child("Partner"); partner != nil {
		service = r.partners[partner.attr("PartnerLinkId")].child("PartnerRole")
	}
	op := &Operation{Name: n.attr("OperationName"), Service: service.attr("ServiceName"), Port: service.attr("PortName"), Pos: n.pos}
	endpoint := service.child("EndPoint")
	if location := endpoint.child("ExternalReference").attr("location"); endpoint.has("EndPointType", "Service") {
		op.Address = location
	} else {
		op.Location = location
	}
	return op
}
