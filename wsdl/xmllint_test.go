package wsdl

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"castile/internal/testenv"
	"castile/internal/xmlin"
	"castile/wsdl/xsd"
)

func TestCorpusEnvelopesAreValid(t *testing.T) {
	valid, contracts, unloadable := 0, 0, 0
	eachCorpusContract(t, func(t *testing.T, c *Contract) {
		n, err := lint(t, c)
		if valid += n; err != nil {
			unloadable++
			t.Log(err)
		} else if n > 0 {
			contracts++
		}
	})
	t.Logf("%d literal envelopes of %d contracts are valid; xmllint cannot load the schemas of %d", valid, contracts, unloadable)
}

// A linter is a folder of a contract's own schemas, and of sample envelopes to hold against them.
type linter struct {
	t         *testing.T
	dir       string
	files     int
	schemas   map[string][]string // file names by namespace
	envelopes []string
}

func (l *linter) write(extension, text string) string {
	l.files++
	name := fmt.Sprint("lint", l.files, extension)
	check(l.t, os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o600))
	return name
}

func namespaceAttr(name, namespace string) string {
	if namespace == "" {
		return ""
	}
	return fmt.Sprintf(" %s=%q", name, namespace)
}

func (l *linter) schema(namespace, body string) string {
	return l.write(".xsd", `<x:schema xmlns:x="`+xsd.Namespace+`"`+namespaceAttr("targetNamespace", namespace)+`>`+body+`</x:schema>`)
}

var importLocation = regexp.MustCompile(`(<(?:\w+:)?import\b[^>]*?)\sschemaLocation\s*=\s*("[^"]*"|'[^']*')`)

// lint validates samples of c's literal operations. Its error says that xmllint cannot load the schemas.
func lint(t *testing.T, c *Contract) (int, error) {
	xmllint := testenv.Program(t, "xmllint")
	l := &linter{t: t, dir: t.TempDir(), schemas: map[string][]string{}}
	l.addSchemas(c)
	for _, o := range c.Operations() {
		if o.Use == "literal" {
			l.addSamples(c, o)
		}
	}
	if l.envelopes == nil {
		return 0, nil
	}
	cmd := exec.Command(xmllint, append([]string{"--nonet", "--noout", "--schema", l.driver()}, l.envelopes...)...)
	cmd.Dir = l.dir
	out, err := cmd.CombinedOutput()
	complaints := regexp.MustCompile(`(?m)^.*error.*$`).FindAllString(string(out), 5)
	if strings.Contains(string(out), "failed to compile") {
		return 0, errors.New(complaints[0])
	}
	if err != nil {
		t.Errorf("%v:\n%s", err, strings.Join(complaints, "\n"))
	}
	return strings.Count(string(out), " validates\n"), nil
}

// addSchemas drops the locations from imports, since xmllint reads only the first for a namespace.
func (l *linter) addSchemas(c *Contract) {
	for _, d := range c.Snapshot("main.wsdl") {
		root, err := xmlin.Parse(d.Path, importLocation.ReplaceAll(d.Data, []byte("$1")))
		check(l.t, err)
		if namespace := root.Attr("targetNamespace"); xsd.IsSchema(root) {
			check(l.t, os.WriteFile(filepath.Join(l.dir, d.Path), root.XML(), 0o600))
			l.schemas[namespace] = append(l.schemas[namespace], d.Path)
		}
		for schema := range root.Child("types").All("schema") {
			namespace := schema.Attr("targetNamespace")
			l.schemas[namespace] = append(l.schemas[namespace], l.write(".xsd", withImports(schema)))
		}
	}
}

// withImports gives an inline schema the imports of its neighbours, which Java toolkits leave out.
func withImports(schema *xmlin.Element) string {
	var imports string
	for other := range schema.Parent.All("schema") {
		if namespace := other.Attr("targetNamespace"); namespace != schema.Attr("targetNamespace") {
			imports += `<import xmlns="` + xsd.Namespace + `"` + namespaceAttr("namespace", namespace) + `/>`
		}
	}
	if len(schema.Children) == 0 {
		return string(schema.XML())
	}
	return strings.Replace(string(schema.XML()), ">", ">"+imports, 1)
}

func (l *linter) addSamples(c *Contract, o *Operation) {
	add := func(m *Message, err error) {
		check(l.t, err)
		l.envelopes = append(l.envelopes, l.write("-"+o.Name+".xml", string(m.Envelope)))
	}
	add(o.EncodeRequest(o.Input.Sample(), sampleHeaders(o.Input)))
	l.declareWrapper(c, o, o.Input, "input")
	if !o.OneWay() {
		add(o.EncodeResponse(o.Output.Sample(), sampleHeaders(o.Output)))
		l.declareWrapper(c, o, o.Output, "output")
	}
}

// declareWrapper writes the schema that an rpc message implies.
func (l *linter) declareWrapper(c *Contract, o *Operation, b *Body, direction string) {
	if o.Style != "rpc" {
		return
	}
	name, _ := o.abstract.(*xmlin.Element).Resolve(o.abstract.(*xmlin.Element).Child(direction).Attr("message"))
	var imports, parts string
	for _, d := range c.Documents {
		for message := range d.root.All("message") {
			for part := range message.All("part") {
				declared, _ := part.Resolve(part.Attr("type") + part.Attr("element"))
				use := `name="` + part.Attr("name") + `" type`
				if part.Attr("element") != "" {
					use = "ref"
				}
				if message.Attr("name") != name.Local || b.Header(part.Attr("name")) != nil {
					continue
				}
				if declared.Space != b.Element.Space {
					imports += `<x:import` + namespaceAttr("namespace", declared.Space) + `/>`
				}
				parts += fmt.Sprintf(`<x:element xmlns:p=%q %s="p:%s"/>`, declared.Space, use, declared.Local)
			}
		}
	}
	wrapper := imports + `<x:element name="` + b.Element.Local + `"><x:complexType><x:sequence>` + parts + `</x:sequence></x:complexType></x:element>`
	l.schemas[b.Element.Space] = append(l.schemas[b.Element.Space], l.schema(b.Element.Space, wrapper))
}

// driver writes a schema for both envelopes in which every child of the Body must be declared.
func (l *linter) driver() string {
	holder := func(name, process string) string {
		return `<x:element name="` + name + `" form="qualified" minOccurs="0"><x:complexType><x:sequence><x:any processContents="` + process +
			`" minOccurs="0" maxOccurs="unbounded"/></x:sequence></x:complexType></x:element>`
	}
	for _, namespace := range []string{xsd.Envelope11Namespace, xsd.Envelope12Namespace} {
		l.schemas[namespace] = []string{l.schema(namespace, `<x:element name="Envelope"><x:complexType><x:sequence>`+
			holder("Header", "lax")+holder("Body", "strict")+`</x:sequence></x:complexType></x:element>`)}
	}
	if l.schemas[xmlin.XMLNamespace] == nil {
		l.schemas[xmlin.XMLNamespace] = []string{l.schema(xmlin.XMLNamespace, `<x:attribute name="lang"/>`)}
	}
	var imports string
	for namespace, files := range l.schemas {
		includes := `<x:include schemaLocation="` + strings.Join(files, `"/><x:include schemaLocation="`) + `"/>`
		imports += `<x:import` + namespaceAttr("namespace", namespace) + ` schemaLocation="` + l.schema(namespace, includes) + `"/>`
	}
	return l.schema("urn:driver", imports)
}
