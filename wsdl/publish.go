package wsdl

import (
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"castile/internal/xmlin"
)

// Snapshot returns the contract's documents as files for one folder, the root first and called name, with
// every import pointing to its file. [Load] reads them offline.
func (c *Contract) Snapshot(name string) []*Document {
	names := c.fileNames(name)
	files := make([]*Document, len(c.Documents))
	for i, d := range c.Documents {
		files[i] = &Document{Path: names[d], Data: d.rewrite(nil, func(to *Document) string { return url.PathEscape(names[to]) })}
	}
	return files
}

// A Site is a contract's documents as a server hands them out.
type Site struct {
	root    []byte
	single  func() []byte
	imports map[string][]byte // by query
}

// Publish returns the contract's documents unchanged, but that every SOAP port is at publicURL and every
// import at publicURL with a query of its own.
func (c *Contract) Publish(publicURL string) *Site {
	names, separator := c.fileNames("service.wsdl"), "?"
	if strings.Contains(publicURL, "?") {
		separator = "&"
	}
	site := &Site{imports: map[string][]byte{}}
	for _, d := range c.Documents {
		site.imports[names[d]] = d.rewrite(d.addresses(publicURL), func(to *Document) string {
			return publicURL + separator + strings.TrimPrefix(to.extension(), ".") + "=" + names[to]
		})
	}
	site.root = site.imports[names[c.Documents[0]]]
	site.single = sync.OnceValue(func() []byte {
		if merged := c.merge(publicURL); merged != nil {
			return merged
		}
		return site.root
	})
	return site
}

// Document returns what a GET with this query asks for, as UTF-8: the WSDL for wsdl, the whole contract as
// one document for singleWsdl, both in any letter case, or one of its imports.
func (s *Site) Document(rawQuery string) ([]byte, bool) {
	for parameter := range strings.SplitSeq(rawQuery, "&") {
		switch key, name, _ := strings.Cut(parameter, "="); strings.ToLower(key) {
		case "singlewsdl":
			return s.single(), true
		case "wsdl", "xsd":
			if name == "" && !strings.EqualFold(key, "xsd") {
				return s.root, true
			}
			data, ok := s.imports[name]
			return data, ok
		}
	}
	return nil, false
}

func (d *Document) addresses(publicURL string) []xmlin.Edit {
	var edits []xmlin.Edit
	for service := range d.root.All("service") {
		for port := range service.All("port") {
			if address := port.Child("address"); address != nil {
				edits = append(edits, xmlin.Edit{Element: address, Attr: "location", Value: publicURL})
			}
		}
	}
	return edits
}

func (d *Document) rewrite(edits []xmlin.Edit, locate func(*Document) string) []byte {
	for _, l := range d.links {
		edits = append(edits, xmlin.Edit{Element: l.node, Attr: l.attr, Value: locate(l.to)})
	}
	return xmlin.Rewrite(d.root, edits)
}

func (d *Document) extension() string {
	if d.root.Name.Local == "schema" {
		return ".xsd"
	}
	return ".wsdl"
}

// fileNames gives each document a plain name that differs from the others' in more than letter case.
func (c *Contract) fileNames(rootName string) map[*Document]string {
	names, taken := map[*Document]string{c.Documents[0]: rootName}, map[string]bool{strings.ToLower(rootName): true}
	for _, d := range c.Documents[1:] {
		stem := strings.TrimSuffix(localName(d.Path, d.extension()), d.extension())
		name := stem + d.extension()
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = stem + "-" + strconv.Itoa(n) + d.extension()
		}
		names[d], taken[strings.ToLower(name)] = name, true
	}
	return names
}

var unsafeInName = regexp.MustCompile(`^[^A-Za-z0-9]+|[^A-Za-z0-9._-]+`)

// localName is the file name for a location: its last segment, or the last value in its query.
func localName(location, extension string) string {
	name := path.Base(location[strings.LastIndexAny(location, "?=")+1:])
	name = unsafeInName.ReplaceAllString(strings.TrimSuffix(name, extension), "_")
	return name[:min(len(name), 100)] + extension
}
