package adapters

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"html"
	"maps"
	"net/url"
	"slices"
	"strings"

	"castile/task"
	"castile/value"
)

// Secrets returns every credential in the settings.
func (s *Settings) Secrets() []Secret {
	secrets := slices.Concat(URLSecrets(s.Endpoint), URLSecrets(string(s.Proxy)))
	if a := s.Auth; a != nil {
		secrets = slices.Concat(secrets, []Secret{a.Bearer}, a.Basic.secrets(), a.NTLM.secrets())
	}
	for name, text := range s.HTTPHeaders {
		// Headers such as sap-client: 100 are no credentials, and hiding every 100 would ruin the history.
		if isCredentialName(name) {
			_, afterScheme, _ := strings.Cut(string(text), " ")
			secrets = append(secrets, text, Secret(afterScheme))
		}
	}
	if w := s.WSSecurity; w != nil && w.UsernameToken != nil {
		secrets = append(secrets, w.UsernameToken.Password)
	}
	if s.Login != nil {
		secrets = slices.AppendSeq(secrets, maps.Values(s.Login.Secrets))
	}
	return secrets
}

// URLSecrets returns the password in a URL, and the query parameters that are named like credentials.
func URLSecrets(text string) []Secret {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return nil
	}
	secrets := AccountOf(u).secrets()
	for name, texts := range u.Query() {
		if isCredentialName(name) {
			secrets = append(secrets, Secret(texts[0]))
		}
	}
	return secrets
}

// AccountOf returns the credentials in a URL, or nil.
func AccountOf(u *url.URL) *Account {
	if u.User == nil {
		return nil
	}
	password, _ := u.User.Password()
	return &Account{u.User.Username(), Secret(password)}
}

// Basic returns the account as HTTP Basic authentication encodes it.
func (a *Account) Basic() Secret {
	return Secret(base64.StdEncoding.EncodeToString([]byte(a.Username + ":" + string(a.Password))))
}

func (a *Account) secrets() []Secret {
	if a == nil {
		return nil
	}
	return []Secret{a.Password, a.Basic()}
}

// A Redactor removes known secrets, and whatever is named like one, from what is kept of a call. It never changes.
type Redactor struct {
	spellings [][]byte // longest first, so that a secret within another leaves nothing of it
}

// shortSecret is the length below which a secret is hidden only where it stands as a word.
const shortSecret = 4

var escapeText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// NewRedactor returns a redactor of the secrets, however XML, JSON or a URL would spell them.
func NewRedactor(secrets ...Secret) *Redactor {
	var spellings []string
	for _, secret := range secrets {
		plain := string(secret)
		text, quoted := escapeText.Replace(plain), value.JSON(value.String(plain))
		attribute := strings.ReplaceAll(text, `"`, "&quot;")
		spellings = append(spellings, plain, text, strings.ReplaceAll(text, "&gt;", ">"), html.EscapeString(plain),
			attribute, strings.ReplaceAll(attribute, "'", "&apos;"), quoted[1:len(quoted)-1], url.QueryEscape(plain))
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r := new(Redactor)
	for _, spelling := range slices.Compact(spellings) {
		if spelling != "" {
			r.spellings = append(r.spellings, []byte(spelling))
		}
	}
	return r
}

// Record redacts every part of o but the reply and its headers. Those are the process's data: a password may
// happen to be a customer's city, and a process must never ship to [redacted].
func (r *Redactor) Record(o *task.Outcome) {
	o.Request, o.Response, o.Message = r.Bytes(o.Request), r.Bytes(o.Response), r.Text(o.Message)
	for i, warning := range o.Warnings {
		o.Warnings[i] = r.Text(warning)
	}
	if f := o.Fault; f != nil {
		f.Code, f.Message = r.Text(f.Code), r.Text(f.Message)
		f.Detail = mapStrings("", f.Detail, func(key, text string) string {
			if findKeyword([]byte(key), 0) >= 0 {
				return Redacted
			}
			return r.Text(text)
		})
	}
}

// Text redacts a message meant for people.
func (r *Redactor) Text(text string) string { return string(r.Bytes([]byte(text))) }

// Bytes redacts XML, JSON or plain text, which need not be well-formed. It does not change data, but may return it.
func (r *Redactor) Bytes(data []byte) []byte {
	// Names go first: a password such as "Password" must not disguise the element that holds another.
	return r.hideKnown(hideNamed(data))
}

func (r *Redactor) hideKnown(data []byte) []byte {
	for _, secret := range r.spellings {
		edit := editor{data: data}
		for from := 0; ; {
			i := bytes.Index(data[from:], secret)
			if i < 0 {
				break
			}
			start := from + i
			from = start + len(secret)
			inWord := start > 0 && isAlphanumeric(data[start-1]) || from < len(data) && isAlphanumeric(data[from])
			if len(secret) >= shortSecret || !inWord {
				edit.hide(start, from)
			}
		}
		data = edit.result()
	}
	return data
}

// mapStrings returns a copy of v in which each string is replaced, given the key that it is found under.
func mapStrings(key string, v value.Value, replace func(key, text string) string) value.Value {
	switch v := v.(type) {
	case value.String:
		return value.String(replace(key, string(v)))
	case value.List:
		list := make(value.List, len(v))
		for i, item := range v {
			list[i] = mapStrings(key, item, replace)
		}
		return list
	case *value.Object:
		members := make([]value.Member, 0, v.Len())
		for name, member := range v.All() {
			under := name
			if name == value.TextKey {
				under = key
			}
			members = append(members, value.Member{Key: name, Value: mapStrings(under, member, replace)})
		}
		return value.ObjectOf(members...)
	}
	return v
}

// An editor hides stretches of data from left to right, copying only if there is one.
type editor struct {
	data, out []byte
	done      int
}

func (e *editor) hide(start, end int) {
	if start < end {
		e.out = append(append(e.out, e.data[e.done:start]...), Redacted...)
		e.done = end
	}
}

func (e *editor) result() []byte {
	if e.out == nil {
		return e.data
	}
	return append(e.out, e.data[e.done:]...)
}
