package soap

import (
	"net/url"
	"slices"
	"strings"

	"castile/adapters"
	"castile/adapters/transport"
	"castile/task"
	"castile/value"
	"castile/wsdl"
)

// A session is what the calls that follow one login have in common.
type session struct {
	endpoint        *url.URL // nil for the WSDL's address
	loggedInAt      *url.URL // nil without a login
	headers, fields []entry
	jar             transport.Jar
	secrets         *adapters.Redactor
}

// An entry is a value and its place in a message.
type entry struct {
	path  []string
	value value.Value
}

// complete adds the session's fields and headers, as far as the operation declares them.
func (s *session) complete(body *wsdl.Body, input, headers *value.Object) (_, _ *value.Object) {
	for _, field := range s.fields {
		if body.Type().Field(field.path[0]) != nil {
			input = with(input, field.path, field.value)
		}
	}
	for _, header := range s.headers {
		if name := header.path[0]; body.Header(name) != nil || strings.HasPrefix(name, "{") {
			headers = with(headers, header.path, header.value)
		}
	}
	return input, headers
}

func (s *session) redact(outcome task.Outcome) task.Outcome {
	s.secrets.Record(&outcome)
	return outcome
}

// tokenLength is the length from which a cookie is taken for a session id.
const tokenLength = 16

// learnSecrets makes secrets of the session's values and cookies, beside the configured ones.
func (s *session) learnSecrets(secrets []adapters.Secret) {
	var learn func(value.Value)
	learn = func(v value.Value) {
		switch v := v.(type) {
		case *value.Object:
			for _, member := range v.All() {
				learn(member)
			}
		case value.List:
			for _, item := range v {
				learn(item)
			}
		case value.String, value.Number:
			text, _ := value.Text(v)
			secrets = append(secrets, adapters.Secret(text))
		}
	}
	for _, e := range slices.Concat(s.headers, s.fields) {
		learn(e.value)
	}
	for _, cookie := range s.jar.Cookies(s.loggedInAt) {
		if len(cookie.Value) >= tokenLength { // the shorter ones are routing and language, such as 100 or EN
			learn(value.String(cookie.Value))
		}
	}
	if s.endpoint != nil {
		secrets = append(secrets, adapters.URLSecrets(s.endpoint.String())...)
	}
	s.secrets = adapters.NewRedactor(secrets...)
}

// with returns a copy of object, which may be nil, that has v at path.
func with(object *value.Object, path []string, v value.Value) *value.Object {
	if len(path) > 1 {
		inner, _ := object.Get(path[0]).(*value.Object)
		v = with(inner, path[1:], v)
	}
	return object.With(path[0], v)
}

// splitPath splits at dots, except within a leading {namespace}.
func splitPath(dotted string) []string {
	start := strings.IndexByte(dotted, '}') + 1
	path := strings.Split(dotted[start:], ".")
	path[0] = dotted[:start] + path[0]
	return path
}
