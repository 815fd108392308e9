// Package httpjson calls applications that speak JSON over HTTP.
package httpjson

import "castile/adapters/signature"

// An Operation is the versioned description of one request. The endpoint and credentials are the connection's.
type Operation struct {
	Input  signature.Record `yaml:"input"`
	Output signature.Record `yaml:"output"`
	// Method defaults to POST.
	Method string `yaml:"method"`
	// Path follows the endpoint, and may name input fields: /stock/{sku}?plant={plant}.
	// The fields it leaves are the JSON body of a POST, PUT or PATCH, and the query of any other method.
	Path string `yaml:"path"`
	// Headers maps a request header to the input field that it carries, such as Idempotency-Key: requestId.
	Headers map[string]string `yaml:"headers"`
	// Faults names the statuses that are answers rather than failures, such as "404": NoSuchItem.
	Faults map[string]string `yaml:"faults"`
}
