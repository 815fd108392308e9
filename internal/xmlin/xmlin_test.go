package xmlin

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

const document = "<?xml version='1.0'?>\r\n<?note it's free > text ?><!DOCTYPE a [<!ENTITY e 'x'>]>\r\n" +
	"<a xmlns='urn:a' xmlns:p='urn:p'>\r<p:b p:k='1' k = 'x\ty&#10;&lt;'>one<![CDATA[<&>]]><!-- c -->&#x41;</p:b >\n<c xmlns:p='urn:q'><p:d/></c></a>"

func parseText(t *testing.T, text string) *Element {
	t.Helper()
	root, err := Parse("f.xml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestTree(t *testing.T) {
	root := parseText(t, document)
	b, d := root.Child("b"), root.Child("c").Child("d")
	qname, _ := d.Resolve("p:x")
	_, declared := d.Resolve("z:x")
	got := fmt.Sprintf("%v %d %q; %v %d %q %q; %v %d %v %t", root.Name, root.Line, root.Text, b.Name, b.Line, b.Attr("k"), b.Text, d.Name, d.Line, qname, declared)
	if want := `{urn:a a} 3 ""; {urn:p b} 4 "x y\n<" "one<&>A"; {urn:q d} 5 {urn:q x} false`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, want := string(d.Parent.XML()), `<c xmlns="urn:a" xmlns:p='urn:q'><p:d/></c>`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEncodings(t *testing.T) {
	for _, text := range []string{
		"\uFEFF<a>é</a>", "\xff\xfe<\x00a\x00>\x00\xe9\x00<\x00/\x00a\x00>\x00", "\xfe\xff\x00<\x00a\x00>\x00\xe9\x00<\x00/\x00a\x00>",
		"<?xml version='1.0' encoding='iso-8859-1'?><a>\xe9</a>", `<?xml version="1.0" encoding="UTF-16"?><a>é</a>`,
	} {
		if got := parseText(t, text).Text; got != "é" {
			t.Errorf("%q reads as %q", text, got)
		}
	}
}

var malformed = map[string]string{
	"": "no root", "hello": "text outside", "<a/>\n<b/>": "f.xml:2: <b> is a second root", "<p:a/>": "not declared", "<a p:k=''/>": "not declared",
	"<a k='' k=''/>": "twice", "<a xmlns:p='u' xmlns:q='u' p:k='' q:k=''/>": "twice", "<a xmlns='u' xmlns='v'/>": "twice",
	"<a>\n\n</b>": "f.xml:3: expected </a>", "<a></ab>": "expected </a>", "<a>": "ends before </a>", "</a>": "closes nothing", "<a": "not closed",
	"<a k=1/>": "quotes", "<a k/>": "quotes", "<a k='<'/>": "&lt;", "<1/>": "not an XML name", "<a>&</a>": "bare &", "<a>&#1;</a>": "control character",
	"<!DOCTYPE a [<!ENTITY e SYSTEM 'x'>]><a>&e;</a>": "DTDs are never read", "<a>\n\xe9</a>": "f.xml:2: the byte 0xE9", "<\x00a\x00": "byte order mark",
	"<a/><!--": "not closed", "<a><![CDATA[": "not closed", "<?>": "malformed", "<?xml version='1.0' encoding='x'?><a/>": `"x" is unknown`,
	strings.Repeat("<a>", MaxDepth+1): "nested more than",
}

func TestRefusals(t *testing.T) {
	for text, want := range malformed {
		if _, err := Parse("f.xml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: error %v, want one with %q", text, err, want)
		}
	}
}

func TestForbiddenBytesAreFoundAtEveryOffset(t *testing.T) {
	for offset := range 17 {
		for _, bad := range []string{"\x00", "\x1f", "\x80", "\xff", "\uFFFE"} {
			if at, _ := checkChars(strings.Repeat(" ", offset) + bad + strings.Repeat("~", 16)); at != offset {
				t.Errorf("%q at %d is reported at %d", bad, offset, at)
			}
		}
	}
}

func TestRewrite(t *testing.T) {
	root := parseText(t, `<a note=' to="x"' to = 'old'><b to="old"/><c/></a><!-- end -->`)
	got := Rewrite(root, []Edit{{root.Child("b"), "to", `"`}, {root, "to", "a&b"}, {root.Child("c"), "to", "absent"}})
	if want := `<a note=' to="x"' to = 'a&amp;b'><b to="&#34;"/><c/></a><!-- end -->`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// An outline is a document's tokens as text, leaving out what encoding/xml does not normalise.
type outline struct{ strings.Builder }

func (o *outline) start(name xml.Name, attrs []xml.Attr) {
	fmt.Fprint(o, "<", name)
	for _, a := range attrs {
		if a.Name.Space != "xmlns" && a.Name != (xml.Name{Local: "xmlns"}) {
			fmt.Fprint(o, a.Name, a.Value)
		}
	}
}

func (o *outline) String() string { return attributeSpaces.Replace(o.Builder.String()) }

func ourOutline(data []byte) (string, error) {
	var o outline
	r := NewReader(data, Options{Charset: "utf-8"})
	for kind := r.Next(); kind != Done; kind = r.Next() {
		switch kind {
		case Start:
			o.start(r.Name, r.Attrs)
		case End:
			o.WriteString(">")
		default:
			o.WriteString(r.Text)
		}
	}
	return o.String(), r.Err()
}

func standardOutline(data []byte) (string, error) {
	var o outline
	for decoder, depth := xml.NewDecoder(bytes.NewReader(data)), 0; ; {
		token, err := decoder.Token()
		if err != nil {
			return o.String(), err
		}
		switch token := token.(type) {
		case xml.StartElement:
			o.start(token.Name, token.Attr)
			depth++
		case xml.EndElement:
			o.WriteString(">")
			depth--
		case xml.CharData:
			if depth > 0 {
				o.Write(token)
			}
		}
	}
}

// FuzzAgainstEncodingXML checks that whatever we accept, encoding/xml reads alike.
func FuzzAgainstEncodingXML(f *testing.F) {
	f.Add([]byte(strings.Replace(document, "<!DOCTYPE a [<!ENTITY e 'x'>]>", "", 1)))
	for text := range malformed {
		f.Add([]byte(text))
	}
	// We accept on purpose: the names of XML's fifth edition, any declaration, and two harmless slips.
	tolerated := []string{"invalid XML name", "invalid UTF-8", "unsupported version", "CharsetReader", `"--" not allowed`, "unescaped ]]>"}
	f.Fuzz(func(t *testing.T, data []byte) {
		ours, err := ourOutline(data)
		if _, treeErr := Parse("", data); err != nil || treeErr != nil {
			return
		}
		theirs, err := standardOutline(data)
		for _, reason := range tolerated {
			if strings.Contains(err.Error(), reason) {
				return
			}
		}
		if !errors.Is(err, io.EOF) || ours != theirs {
			t.Errorf("we read %q; encoding/xml read %q and ended with %v", ours, theirs, err)
		}
	})
}

func BenchmarkTokens(b *testing.B) {
	data := []byte("<p:a xmlns:p='urn:p'>" + strings.Repeat(`<p:line n="1"><p:sku>A-10023</p:sku><p:text>Hex bolt M8</p:text></p:line>`, 1000) + "</p:a>")
	b.Run("Reader", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			r := NewReader(data, Options{})
			r.Child()
			r.Skip()
		}
	})
	b.Run("RawToken", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			decoder := xml.NewDecoder(bytes.NewReader(data))
			for err := error(nil); err == nil; {
				_, err = decoder.RawToken()
			}
		}
	})
}
