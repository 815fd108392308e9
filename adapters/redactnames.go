package adapters

import (
	"bytes"
	"slices"
	"strings"
)

// keywords mark the name of an element, attribute, JSON key or query parameter as that of a credential.
var keywords = []string{
	"password", "passwd", "passwort", "passphrase", "passcode", "pwd", "kennwort", "secret", "token", "nonce",
	"sessionid", "session_id", "sessionkey", "apikey", "api_key", "api-key", "credentials",
}

// keywordStarts is indexed by the low five bits of three letters. Every message is scanned, so most bytes cost one look-up.
var keywordStarts = func() (table [1 << 15]bool) {
	for _, k := range keywords {
		table[int(k[0]&31)<<10|int(k[1]&31)<<5|int(k[2]&31)] = true
	}
	return table
}()

// findKeyword returns the offset of the first keyword at or after from, in any letter case, or -1.
func findKeyword(data []byte, from int) int {
	var window uint
	for i, c := range data[from:] {
		window = (window<<5 | uint(c&31)) & (1<<15 - 1)
		if !keywordStarts[window] || i < 2 {
			continue
		}
		rest := data[from+i-2:]
		for _, k := range keywords {
			if len(rest) >= len(k) && strings.EqualFold(string(rest[:len(k)]), k) {
				return from + i - 2
			}
		}
	}
	return -1
}

// isCredentialName is for headers and query parameters, where vaguer words are telling enough.
func isCredentialName(name string) bool {
	name = strings.ToLower(name)
	return findKeyword([]byte(name), 0) >= 0 ||
		slices.ContainsFunc([]string{"auth", "key", "cookie", "sig", "pass"}, func(word string) bool { return strings.Contains(name, word) })
}

// A markup is the spelling of tags, in XML itself or in a document that travels inside a string.
type markup struct{ open, close string }

var markups = []markup{{"<", ">"}, {"&lt;", "&gt;"}}

// hideNamed hides the value of everything in data that has a keyword in its name.
func hideNamed(data []byte) []byte {
	edit := editor{data: data}
	for from := 0; ; {
		start := findKeyword(data, from)
		if start < 0 {
			return edit.result()
		}
		end := start
		for start > from && isNameByte(data[start-1]) {
			start--
		}
		for end < len(data) && isNameByte(data[end]) {
			end++
		}
		skip, length := namedValue(data[:start], string(data[start:end]), data[end:])
		edit.hide(end+skip, end+skip+length)
		from = end + skip + length
	}
}

// namedValue returns where in after the value of name is. The length is 0 if it has none.
func namedValue(before []byte, name string, after []byte) (skip, length int) {
	for _, m := range markups {
		if bytes.HasSuffix(before, []byte(m.open)) {
			return m.content(name, after)
		}
	}
	rest, separator := after, byte('=')
	if bytes.HasSuffix(before, []byte(`"`)) && bytes.HasPrefix(after, []byte(`"`)) {
		rest, separator = after[1:], ':'
	}
	rest = bytes.TrimLeft(rest, blanks)
	if len(rest) < 2 || rest[0] != separator || strings.HasPrefix(name, "xmlns:") {
		return 0, 0
	}
	rest = bytes.TrimLeft(rest[1:], blanks)
	if len(rest) == 0 || rest[0] == '{' || rest[0] == '[' {
		return 0, 0
	}
	skip = len(after) - len(rest)
	if quote := rest[0]; quote == '"' || quote == '\'' {
		return skip + 1, quotedLength(rest[1:], quote, separator == ':')
	}
	return skip, indexOrEnd(rest, bytes.IndexAny(rest, blanks+`&<>"',;}`))
}

// longestTag keeps the work linear on text whose tags never end.
const longestTag = 4096

// content finds an element's content, given what follows its name in the start tag.
func (m markup) content(name string, after []byte) (skip, length int) {
	tag, _, closed := bytes.Cut(after[:min(len(after), longestTag)], []byte(">"))
	skip = len(tag) + 1
	if end := bytes.Index(tag, []byte(m.close)); end >= 0 {
		tag, closed, skip = tag[:end], true, end+len(m.close)
	}
	if !closed || bytes.HasSuffix(tag, []byte("/")) {
		return 0, 0
	}
	content := after[skip:]
	first := bytes.TrimLeft(content, blanks)
	hasChildren := bytes.HasPrefix(first, []byte(m.open)) && !bytes.HasPrefix(first[len(m.open):], []byte("!"))
	if hasChildren && !wrapsSecret(name) {
		return 0, 0
	}
	return skip, indexOrEnd(content, bytes.Index(content, []byte(m.open+"/"+name)))
}

// wrapsSecret tells Password, whose children are all secret, from ResetPasswordRequest, whose children speak for themselves.
func wrapsSecret(name string) bool {
	name = strings.ToLower(name)
	return !strings.HasSuffix(name, "usernametoken") &&
		slices.ContainsFunc(keywords, func(k string) bool { return strings.HasSuffix(name, k) })
}

func quotedLength(text []byte, quote byte, escapes bool) int {
	for i := 0; i < len(text); i++ {
		if text[i] == quote {
			return i
		}
		if escapes && text[i] == '\\' {
			i++
		}
	}
	return len(text)
}

// indexOrEnd makes a value that was cut short reach to the end of the text.
func indexOrEnd(text []byte, index int) int {
	if index < 0 {
		return len(text)
	}
	return index
}

const blanks = " \t\r\n"

func isAlphanumeric(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }

func isNameByte(c byte) bool {
	return isAlphanumeric(c) || c >= 0x80 || c == ':' || c == '_' || c == '-' || c == '.'
}
