package wsdl

import (
	"encoding/xml"
	"slices"
	"strings"

	"castile/value"
	"castile/wsdl/xsd"
)

// The namespaces of WS-Addressing.
const (
	AddressingNamespace     = "http://www.w3.org/2005/08/addressing"
	Addressing2004Namespace = "http://schemas.xmlsoap.org/ws/2004/08/addressing"
)

// IsAddressing reports whether a header belongs to WS-Addressing.
func IsAddressing(name xml.Name) bool {
	return name.Space == AddressingNamespace || name.Space == Addressing2004Namespace
}

// Addressing returns the namespace and text of a WS-Addressing header such as MessageID, or "".
func (r *Received) Addressing(local string) (namespace, text string) {
	for _, block := range r.Blocks {
		if block.Name.Local == local && IsAddressing(block.Name) {
			content := block.Value
			if withAttributes, ok := content.(*value.Object); ok {
				content = withAttributes.Get(value.TextKey)
			}
			text, _ = value.Text(content)
			return block.Name.Space, strings.TrimSpace(text)
		}
	}
	return "", ""
}

// addressed adds the headers without which WCF refuses a reply, unless options have them.
// An empty action stands for that of an undeclared fault.
func (r *Request) addressed(action string, declared []*Part, options WriteOptions) WriteOptions {
	namespace, _ := r.Addressing("Action")
	if namespace == "" {
		return options
	}
	if action == "" {
		action = namespace + "/fault"
	}
	add := func(local, text string) {
		name := xml.Name{Space: namespace, Local: local}
		given := slices.ContainsFunc(options.Headers.Keys(), func(key string) bool {
			header := findPart(declared, key)
			return key == xsd.Clark(name) || header != nil && header.Element == name
		})
		if text != "" && !given {
			options.Headers = options.Headers.With(xsd.Clark(name), value.String(text))
		}
	}
	_, id := r.Addressing("MessageID")
	add("Action", action)
	add("RelatesTo", id)
	return options
}
