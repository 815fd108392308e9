package xsd

import (
	"encoding/base64"
	"net/url"
	"strings"

	"castile/internal/xmlin"
	"castile/value"
)

// MaxExpansion is how many times its size, beyond a first megabyte, references may make a message grow to.
const MaxExpansion = 16

// references is what a Decoder knows of the things that elements point to.
type references struct {
	ids      map[string]xmlin.Mark // nil unless the message is SOAP-encoded
	open     map[string]bool       // the ids being read
	parts    map[string]*Attachment
	size     int // of the message
	expanded int
}

func idOf(r *xmlin.Reader) (string, bool) {
	if id, ok := r.Attr("", "id"); ok {
		return id, true
	}
	return r.Attr(Encoding12Namespace, "id")
}

// HasID reports whether SOAP-encoded references could point to the element just started.
func HasID(r *xmlin.Reader) bool {
	_, ok := idOf(r)
	return ok
}

// Index makes d read SOAP encoding, whose references may point to any element that r has yet to read.
func (d *Decoder) Index(r *xmlin.Reader) {
	d.ids, d.open, d.size = map[string]xmlin.Mark{}, map[string]bool{}, d.size+r.Size()
	for kind := r.Next(); kind != xmlin.Done; kind = r.Next() {
		if id, ok := idOf(r); ok && kind == xmlin.Start {
			d.ids[id] = r.Mark()
		}
	}
}

func (d *Decoder) expand(bytes int) {
	if d.expanded += bytes; d.expanded > 1<<20+MaxExpansion*d.size {
		d.fail("", "references expand the message to more than %d times its size", MaxExpansion)
	}
}

// follow reads what the element just started points to. Values are trees, so a cycle is cut with null.
func (d *Decoder) follow(r *xmlin.Reader, href string, declaration *Element) value.Value {
	r.Skip()
	id, isLocal := strings.CutPrefix(href, "#")
	if !isLocal {
		return d.attached(href)
	}
	mark, ok := d.ids[id]
	if !ok {
		d.Complain("", "refers to the id %s, which no element has", excerpt(id))
		return value.Null{}
	}
	if d.open[id] {
		d.Complain("", "refers to %s, which contains it; the cycle is cut with null", excerpt(id))
		return value.Null{}
	}
	d.open[id] = true
	defer delete(d.open, id)
	target := r.At(mark)
	v := d.element(target, declaration)
	d.expand(target.Offset() - mark.Offset())
	return v
}

// ClaimedType returns the type in the xsi:type of the element just started, or of the one it points to. It may return nil.
func (d *Decoder) ClaimedType(r *xmlin.Reader) *Type {
	if mark, ok := d.ids[strings.TrimPrefix(d.instanceOf(r).href, "#")]; ok {
		r = r.At(mark)
	}
	name, _ := r.Scope().Resolve(d.instanceOf(r).typeName)
	return d.set.typeNamed(name)
}

func (d *Decoder) attachment(href string) *Attachment {
	if d.parts == nil {
		d.parts = map[string]*Attachment{}
		for i, a := range d.Attachments {
			d.parts[a.ID] = &d.Attachments[i]
			d.size += len(a.Data)
		}
	}
	id := strings.TrimPrefix(href, "cid:")
	if unescaped, err := url.PathUnescape(id); err == nil && d.parts[id] == nil {
		id = unescaped
	}
	return d.parts[id]
}

// attached returns the attachment at a cid: URL as base64.
func (d *Decoder) attached(href string) value.String {
	a := d.attachment(href)
	if a == nil {
		d.fail("", "refers to the attachment %s, which the message lacks", excerpt(href))
	} else {
		d.expand(len(a.Data))
	}
	if d.err != nil {
		return ""
	}
	return value.String(base64.StdEncoding.EncodeToString(a.Data))
}
