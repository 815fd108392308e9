package httpjson

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"castile/adapters/signature"
	"castile/adapters/transport"
	"castile/value"
)

// A builder spreads an input over a request's path, query, headers and body.
type builder struct {
	input *value.Object
	used  []string
	query []string
}

func (o Operation) request(endpoint *url.URL, input *value.Object) (*transport.Request, error) {
	b := &builder{input: input}
	pathTemplate, queryTemplate, _ := strings.Cut(o.Path, "?")
	target, err := b.path(endpoint, pathTemplate)
	if err != nil {
		return nil, err
	}
	if err := b.declaredQuery(endpoint.RawQuery, queryTemplate); err != nil {
		return nil, err
	}
	request := &transport.Request{Method: o.method(), URL: target}
	if request.Header, err = b.header(o.Headers); err != nil {
		return nil, err
	}
	body := value.NewObject(input.Len())
	for name, v := range input.All() {
		switch {
		case slices.Contains(b.used, name):
		case o.hasBody():
			body.Set(name, v)
		default:
			if err := b.parameter(url.QueryEscape(name), name); err != nil {
				return nil, err
			}
		}
	}
	if o.hasBody() {
		request.Body = value.AppendJSON(nil, body)
		request.Header.Set("Content-Type", "application/json")
	}
	target.RawQuery = strings.Join(b.query, "&")
	return request, nil
}

func (b *builder) text(name string) (string, error) {
	b.used = append(b.used, name)
	return signature.Text(b.input, name)
}

// path keeps each value within its segment, so that no input can reach another resource.
func (b *builder) path(endpoint *url.URL, template string) (*url.URL, error) {
	target := *endpoint
	if template == "" {
		return &target, nil
	}
	path, err := signature.Expand(strings.TrimPrefix(template, "/"), func(name string) (string, error) {
		text, err := b.text(name)
		if err == nil && strings.Trim(text, ".") == "" && len(text) <= len("..") {
			err = fmt.Errorf("the field %s cannot be %q, which would change the path", name, text)
		}
		return url.PathEscape(text), err
	})
	if err != nil {
		return nil, err
	}
	target.RawPath = strings.TrimSuffix(endpoint.EscapedPath(), "/") + "/" + path
	target.Path, err = url.PathUnescape(target.RawPath)
	return &target, err
}

func (b *builder) declaredQuery(endpointQuery, template string) error {
	if endpointQuery != "" {
		b.query = append(b.query, endpointQuery)
	}
	for _, pair := range strings.FieldsFunc(template, func(r rune) bool { return r == '&' }) {
		key, rest, _ := strings.Cut(pair, "=")
		if name := strings.Trim(rest, "{}"); rest == "{"+name+"}" && !strings.ContainsAny(name, "{}") {
			if err := b.parameter(key, name); err != nil {
				return err
			}
			continue
		}
		filled, err := signature.Expand(pair, func(name string) (string, error) {
			text, err := b.text(name)
			return escapeQuery(text), err
		})
		if err != nil {
			return err
		}
		b.query = append(b.query, filled)
	}
	return nil
}

// parameter adds a field to the query: not at all if it is absent, and once for each item of a list.
func (b *builder) parameter(key, name string) error {
	b.used = append(b.used, name)
	items, isList := b.input.Get(name).(value.List)
	if !isList {
		items = value.List{b.input.Get(name)}
	}
	for _, item := range items {
		if text, ok := value.Text(item); ok {
			b.query = append(b.query, key+"="+escapeQuery(text))
		} else if !signature.Absent(item) {
			return fmt.Errorf("the field %s holds %s, which a query cannot carry", name, value.Describe(item))
		}
	}
	return nil
}

// escapeQuery writes a space as %20, since not every server reads + as one.
func escapeQuery(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func (b *builder) header(fields map[string]string) (http.Header, error) {
	header := http.Header{"Accept": {"application/json"}}
	for name, field := range fields {
		if signature.Absent(b.input.Get(field)) {
			b.used = append(b.used, field)
			continue
		}
		text, err := b.text(field)
		if err != nil {
			return nil, err
		}
		if !httpguts.ValidHeaderFieldValue(text) {
			return nil, fmt.Errorf("the field %s holds a line break or another control character, which a header cannot carry", field)
		}
		header.Set(name, text)
	}
	return header, nil
}
