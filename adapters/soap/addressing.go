package soap

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"castile/adapters"
	"castile/task"
	"castile/value"
	"castile/wsdl"
)

// addressingHeaders returns the WS-Addressing blocks, less those that the call sets itself: a second To is a fault.
func (x *exchange) addressingHeaders(settings *adapters.WSAddressing, own *value.Object) string {
	namespace, anonymous := wsdl.AddressingNamespace, "/anonymous"
	if settings.Version == "2004/08" {
		namespace, anonymous = wsdl.Addressing2004Namespace, "/role/anonymous"
	}
	var out strings.Builder
	block := func(name, content string) {
		element := xml.Name{Space: namespace, Local: name}
		if !slices.ContainsFunc(own.Keys(), func(key string) bool {
			declared := x.operation.Input.Header(key)
			return declared != nil && declared.Element == element || key == "{"+namespace+"}"+name
		}) {
			fmt.Fprintf(&out, `<wsa:%s xmlns:wsa="%s">%s</wsa:%[1]s>`, name, namespace, content)
		}
	}
	block("Action", escape(x.operation.Input.Action))
	block("MessageID", messageID(x.call))
	block("ReplyTo", "<wsa:Address>"+namespace+anonymous+"</wsa:Address>")
	if settings.To != "" {
		block("To", escape(settings.To))
	} else if x.endpoint != nil {
		block("To", escape(x.endpoint.String()))
	}
	return out.String()
}

// messageID lets a service recognise a repeated call. The operation counts too, because a look-up shares its call's id.
func messageID(call *task.Call) string {
	if call.ID == "" {
		return uuid.New().URN()
	}
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("castile:"+call.ID+"/"+call.Operation)).URN()
}

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a builder takes everything
	return out.String()
}
