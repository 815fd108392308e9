package wsdl

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/wsdl/xsd"
)

// Limits on what one contract may be made of.
const (
	MaxDocuments    = 1000
	MaxContractSize = 128 << 20 // bytes, all documents together
)

// A Fetcher returns the document at an absolute URL, and the URL that redirects led to, which its imports are relative to.
type Fetcher func(url string) (data []byte, foundAt string, err error)

// A Loader says where documents come from. An import that is a URL is looked for in URLs, then fetched
// if there is a Fetch, and otherwise looked for by its base name beside the importer.
type Loader struct {
	FS    fs.FS
	URLs  map[string]string // from a URL to a path in FS
	Fetch Fetcher
}

// A Document is one file of a contract, as it was read.
type Document struct {
	Path string // in the file system, or the URL it was fetched from
	Data []byte

	root  *xmlin.Element
	links []link
}

// A link is an import or include that was followed.
type link struct {
	node *xmlin.Element
	attr string
	to   *Document
}

// Load reads the WSDL at name in fsys, and its imports, offline.
func Load(fsys fs.FS, name string) (*Contract, error) { return Loader{FS: fsys}.Load(name) }

// Parse reads a WSDL that is one document. Its name is for messages.
func Parse(name string, data []byte) (*Contract, error) {
	return Loader{}.gather(name, data).contract()
}

// LoadSchema reads the types of the XSD or WSDL at name in fsys, offline.
func LoadSchema(fsys fs.FS, name string) (*Schema, error) { return Loader{FS: fsys}.LoadSchema(name) }

// ParseSchema reads the types of an XSD or WSDL that is one document. Its name is for messages.
func ParseSchema(name string, data []byte) (*Schema, error) { return Loader{}.ParseSchema(name, data) }

// Load reads the WSDL at a path or URL, and its imports.
func (l Loader) Load(location string) (*Contract, error) {
	location, data, err := l.read(location)
	if err != nil {
		return nil, err
	}
	return l.gather(location, data).contract()
}

// LoadSchema reads the types of the XSD or WSDL at a path or URL.
func (l Loader) LoadSchema(location string) (*Schema, error) {
	location, data, err := l.read(location)
	if err != nil {
		return nil, err
	}
	return l.ParseSchema(location, data)
}

// ParseSchema reads the types of an XSD or WSDL as if data were at location, from where its imports are found.
func (l Loader) ParseSchema(location string, data []byte) (*Schema, error) {
	g := l.gather(location, data)
	if g.err != nil {
		return nil, g.err
	}
	return g.finish(xsd.NewCompiler(g.schemas, &g.warnings))
}

func isURL(location string) bool { return strings.Contains(location, "://") }

// read also returns the location under which the document is known, which differs for a mapped or redirected URL.
func (l Loader) read(location string) (string, []byte, error) {
	location = cmp.Or(l.URLs[location], location)
	var data []byte
	var err error
	switch {
	case isURL(location) && l.Fetch != nil:
		data, location, err = l.Fetch(location)
	case isURL(location) || l.FS == nil:
		err = fmt.Errorf("%s is not available offline", location)
	default:
		location = path.Clean(location)
		data, err = fs.ReadFile(l.FS, location)
	}
	return location, data, err
}

// locate turns a reference in the document at base into a location to read.
func (l Loader) locate(base, reference string) string {
	if mapped, ok := l.URLs[reference]; ok {
		return mapped
	}
	reference = strings.ReplaceAll(reference, `\`, "/")
	ref, err := url.Parse(reference)
	if err != nil {
		ref = &url.URL{Path: reference}
	}
	ref.Fragment = ""
	// What was fetched can lead only to other URLs, never to local files.
	if baseURL, err := url.Parse(base); err == nil && isURL(base) {
		return baseURL.ResolveReference(ref).String()
	}
	if ref.Host != "" && l.Fetch != nil {
		return ref.String()
	}
	return l.beside(path.Dir(base), ref)
}

// beside looks for a referenced file where it says it is, and then in dir under the names it may have been saved as.
func (l Loader) beside(dir string, ref *url.URL) string {
	name, names := path.Base(ref.Path), []string{path.Base(ref.Path)}
	if ref.RawQuery != "" {
		names = []string{name + "?" + ref.RawQuery, localName(ref.String(), ".xsd"), localName(ref.String(), ".wsdl")}
	}
	direct := path.Join(dir, path.Dir(ref.Path), names[0])
	if ref.Host != "" {
		direct = ref.String()
	}
	if l.FS == nil {
		return direct
	}
	if _, err := fs.Stat(l.FS, direct); err == nil {
		return direct
	}
	for _, folder := range []string{path.Dir(direct), dir} {
		entries, _ := fs.ReadDir(l.FS, folder)
		for _, entry := range entries {
			for _, name := range names {
				if strings.EqualFold(entry.Name(), name) {
					return path.Join(folder, entry.Name())
				}
			}
		}
	}
	return direct
}

// A gatherer reads a document and all that it imports, each once.
type gatherer struct {
	Loader
	documents   []*Document
	byLocation  map[string]*Document
	visited     map[visit]bool
	definitions []*Document
	schemas     []xsd.Source
	size        int
	warnings    finding.List
	err         error
}

// A visit is a document under one target namespace, since a schema with none takes that of each includer.
type visit struct {
	document  *Document
	namespace string
}

func (l Loader) gather(location string, data []byte) *gatherer {
	g := &gatherer{Loader: l, byLocation: map[string]*Document{}, visited: map[visit]bool{}}
	root, err := g.add(location, data)
	if g.err = err; err == nil {
		g.visit(root, "")
	}
	return g
}

// annotation holds nothing that is compiled, and most of the elements of some large contracts.
var annotation = xml.Name{Space: xsd.Namespace, Local: "annotation"}

func (g *gatherer) add(location string, data []byte) (*Document, error) {
	if g.size += len(data); g.size > MaxContractSize || len(g.documents) == MaxDocuments {
		g.err = fmt.Errorf("%s: the contract exceeds %d documents or %d MiB", location, MaxDocuments, MaxContractSize>>20)
		return nil, g.err
	}
	root, err := xmlin.Parse(location, data, annotation)
	switch {
	case err != nil:
		return nil, err
	case root.Name.Local == "description":
		return nil, fmt.Errorf("%s:%d: this is WSDL 2.0, which is not supported; ask the service for WSDL 1.1", location, root.Line)
	case root.Name.Local != "definitions" && !xsd.IsSchema(root):
		return nil, fmt.Errorf("%s:%d: the root element is <%s>, so this is neither a WSDL nor an XML schema", location, root.Line, root.Name.Local)
	}
	d := &Document{Path: location, Data: data, root: root}
	g.documents, g.byLocation[location] = append(g.documents, d), d
	return d, nil
}

func (g *gatherer) visit(d *Document, includer string) {
	v := visit{d, cmp.Or(d.root.Attr("targetNamespace"), includer)}
	if g.visited[v] {
		return
	}
	g.visited[v] = true
	if xsd.IsSchema(d.root) {
		g.schema(d, d.root, v.namespace)
		return
	}
	g.definitions = append(g.definitions, d)
	for node := range d.root.All("import") {
		g.follow(d, node, "location", "")
	}
	for types := range d.root.All("types") {
		for node := range types.All("import") {
			g.follow(d, node, "schemaLocation", "")
		}
		for node := range types.All("schema") {
			g.schema(d, node, node.Attr("targetNamespace"))
		}
	}
}

func (g *gatherer) schema(d *Document, schema *xmlin.Element, namespace string) {
	for _, node := range schema.Children {
		switch node.Name.Local {
		case "import":
			g.follow(d, node, "schemaLocation", "")
		case "include", "redefine":
			g.follow(d, node, "schemaLocation", namespace)
		}
	}
	g.schemas = append(g.schemas, xsd.Source{File: d.Path, Schema: schema, Namespace: namespace})
}

// follow reads what node imports. A missing document is a warning, since only what depends on it suffers.
func (g *gatherer) follow(from *Document, node *xmlin.Element, attr, includer string) {
	reference := xmlin.TrimSpace(node.Attr(attr))
	if reference == "" || g.err != nil {
		return
	}
	location := g.locate(from.Path, reference)
	wellKnown := xsd.WellKnown(node.Attr("namespace"))
	if wellKnown && isURL(reference) {
		return
	}
	to, err := g.open(location)
	if nearby := onHostOf(g.documents[0].Path, location); err != nil && nearby != location {
		if found, failed := g.open(nearby); failed == nil {
			to, err = found, nil
		}
	}
	_, malformed := errors.AsType[*xmlin.Error](err)
	switch {
	case malformed && !isURL(location):
		g.err = err
	case err == nil:
		from.links = append(from.links, link{node, attr, to})
		g.visit(to, includer)
	case !wellKnown:
		g.warn(from, node, "wsdl-import", "cannot import %s: %v; save it beside this file", reference, err)
	}
}

// onHostOf moves a URL to the host of another. A service behind a proxy names its inner host in its imports.
func onHostOf(root, location string) string {
	home, homeErr := url.Parse(root)
	u, err := url.Parse(location)
	if homeErr != nil || err != nil || home.Host == "" || u.Host == "" {
		return location
	}
	u.Scheme, u.Host = home.Scheme, home.Host
	return u.String()
}

func (g *gatherer) open(location string) (*Document, error) {
	if d := g.byLocation[cmp.Or(g.URLs[location], location)]; d != nil {
		return d, nil
	}
	foundAt, data, err := g.read(location)
	if err != nil {
		return nil, err
	}
	d := g.byLocation[foundAt]
	if d == nil {
		d, err = g.add(foundAt, data)
	}
	g.byLocation[location] = d
	return d, err
}

func (g *gatherer) warn(d *Document, node *xmlin.Element, code, format string, args ...any) {
	g.warnings.Add(finding.Warning, code, position(d, node), format, args...)
}

func position(d *Document, node *xmlin.Element) finding.Pos {
	return finding.Pos{File: d.Path, Line: node.Line, Element: node.Attr("name")}
}

func (g *gatherer) finish(compiler *xsd.Compiler) (*Schema, error) {
	set, err := compiler.Finish()
	if err != nil {
		return nil, err
	}
	return &Schema{Documents: g.documents, Warnings: g.warnings.Sorted(), set: set}, nil
}
