package soap

import (
	"encoding/xml"
	"strings"

	"castile/value"
	"castile/wsdl"
	"castile/wsdl/xsd"
)

// faultAction stands for the fault action of whichever WS-Addressing the request used.
const faultAction = "fault"

func isAddressing(name xml.Name) bool {
	return name.Space == "http://www.w3.org/2005/08/addressing" || name.Space == "http://schemas.xmlsoap.org/ws/2004/08/addressing"
}

// addressing returns the namespace and text of a WS-Addressing header, or "".
func addressing(request *wsdl.Request, local string) (namespace, text string) {
	for _, block := range request.Blocks {
		if block.Name.Local == local && isAddressing(block.Name) {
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

// messageID is a request key that cannot collide with one that a caller chose.
func (c *call) messageID() string {
	if _, id := addressing(c.Request, "MessageID"); id != "" {
		return "MessageID " + id
	}
	return ""
}

// replyOptions answers in kind: with MTOM, and with the WS-Addressing headers without which WCF refuses a reply.
func (x *exchange) replyOptions(action string) wsdl.WriteOptions {
	options := wsdl.WriteOptions{MTOM: x.request.MTOM}
	namespace, _ := addressing(x.request, "Action")
	if namespace == "" {
		return options
	}
	if action == faultAction {
		action = namespace + "/fault"
	}
	options.Headers = value.NewObject(2)
	options.Headers.Set(xsd.Clark(xml.Name{Space: namespace, Local: "Action"}), value.String(action))
	if _, id := addressing(x.request, "MessageID"); id != "" {
		options.Headers.Set(xsd.Clark(xml.Name{Space: namespace, Local: "RelatesTo"}), value.String(id))
	}
	return options
}
