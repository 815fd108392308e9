package wsdl

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"slices"
	"strings"
)

// MaxParts bounds the MIME parts of a message.
const MaxParts = 1000

const rootID = "envelope@castile"

var (
	quoted   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", "", "\n", "")
	oneLined = strings.NewReplacer("\r", "", "\n", "")
)

func quote(text string) string { return `"` + quoted.Replace(text) + `"` }

// SOAPAction returns the value for the SOAPAction header of a request, quoted; or "" in SOAP 1.2, which has none.
func (m *Message) SOAPAction() string {
	if m.Version == SOAP12 {
		return ""
	}
	return quote(m.Action)
}

// Pack returns the HTTP body and its Content-Type: the envelope alone, or multipart for MTOM or attachments.
func (m *Message) Pack() (body []byte, contentType string) {
	action := ""
	if m.Version == SOAP12 && m.Action != "" {
		action = "; action=" + quote(m.Action)
	}
	rootType := m.Version.MediaType() + "; charset=utf-8" + action
	if !m.MTOM && len(m.Attachments) == 0 {
		return m.Envelope, rootType
	}
	boundary := rand.Text()
	contentType = "multipart/related; boundary=" + quote(boundary) + `; start="<` + rootID + `>"; type=`
	if m.MTOM {
		rootType = "application/xop+xml; charset=utf-8; type=" + quote(m.Version.MediaType()+action)
		contentType += `"application/xop+xml"; start-info=`
	}
	contentType += quote(m.Version.MediaType()) + action
	for _, part := range slices.Concat([]Attachment{{ID: rootID, ContentType: rootType, Data: m.Envelope}}, m.Attachments) {
		body = fmt.Appendf(body, "--%s\r\nContent-Type: %s\r\nContent-Transfer-Encoding: binary\r\nContent-ID: <%s>\r\n\r\n%s\r\n",
			boundary, oneLined.Replace(cmp.Or(part.ContentType, "application/octet-stream")), oneLined.Replace(part.ID), part.Data)
	}
	return fmt.Appendf(body, "--%s--\r\n", boundary), contentType
}

// A parcel is an HTTP body taken apart.
type parcel struct {
	envelope        []byte
	charset, action string
	attachments     []Attachment
	mtom            bool
}

// mediaType reads a Content-Type. Servers leave URLs and content ids unquoted, which package mime refuses.
func mediaType(header string) (string, map[string]string) {
	if kind, params, err := mime.ParseMediaType(header); err == nil {
		return kind, params
	}
	fields, params := strings.Split(header, ";"), map[string]string{}
	for _, field := range fields[1:] {
		name, text, _ := strings.Cut(field, "=")
		params[strings.ToLower(strings.TrimSpace(name))] = strings.Trim(text, "\t \"'")
	}
	return strings.ToLower(strings.TrimSpace(fields[0])), params
}

func unpack(body []byte, contentType string) (parcel, error) {
	if contentType == "text/xml; charset=utf-8" {
		return parcel{envelope: body, charset: "utf-8"}, nil // by far the commonest, and not worth parsing
	}
	kind, params := mediaType(contentType)
	if !strings.HasPrefix(kind, "multipart/") {
		return parcel{envelope: body, charset: params["charset"], action: params["action"]}, nil
	}
	parts, err := readParts(body, params["boundary"])
	if err != nil {
		return parcel{}, fmt.Errorf("the multipart body is malformed: %w", err)
	}
	root := max(0, slices.IndexFunc(parts, func(a Attachment) bool { return a.ID != "" && a.ID == contentID(params["start"]) }))
	rootKind, rootParams := mediaType(parts[root].ContentType)
	_, inner := mediaType(cmp.Or(rootParams["type"], params["start-info"]))
	p := parcel{
		envelope: parts[root].Data, charset: rootParams["charset"], mtom: rootKind == "application/xop+xml",
		action: cmp.Or(params["action"], rootParams["action"], inner["action"]),
	}
	p.attachments = slices.Delete(parts, root, root+1)
	return p, nil
}

func contentID(header string) string { return strings.Trim(header, "<> ") }

func readParts(body []byte, boundary string) ([]Attachment, error) {
	var parts []Attachment
	for reader := multipart.NewReader(bytes.NewReader(body), boundary); len(parts) <= MaxParts; {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) && len(parts) > 0 {
			return parts, nil
		}
		if err != nil {
			return nil, err
		}
		content := io.Reader(part)
		if strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
			content = base64.NewDecoder(base64.StdEncoding, part)
		}
		data, err := io.ReadAll(content)
		if err != nil {
			return nil, err
		}
		id := contentID(cmp.Or(part.Header.Get("Content-ID"), part.Header.Get("Content-Location")))
		parts = append(parts, Attachment{ID: id, ContentType: part.Header.Get("Content-Type"), Data: data})
	}
	return nil, fmt.Errorf("it has more than %d parts", MaxParts)
}
