package xmlin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)["']`)

// Decode returns a copy of data as UTF-8. Its encoding is that of its byte order mark, else the
// label, else that of its XML declaration, else UTF-8.
func Decode(data []byte, label string) ([]byte, error) {
	if label == "" {
		label = declaredLabel(data)
	}
	decoder := transform.Transformer(transform.Nop)
	if label != "" && !strings.EqualFold(label, "utf-8") {
		encoding, _ := charset.Lookup(label)
		if encoding == nil {
			return nil, fmt.Errorf("the encoding %q is unknown; use UTF-8", label)
		}
		decoder = encoding.NewDecoder()
	}
	text, _, err := transform.Append(unicode.BOMOverride(decoder), make([]byte, 0, len(data)+1), data)
	return text, err
}

func declaredLabel(data []byte) string {
	match := declaredEncoding.FindSubmatch(data[:min(len(data), 160)])
	// A declaration that reads as ASCII is not in UTF-16, whatever it says.
	if match == nil || bytes.HasPrefix(bytes.ToLower(match[1]), []byte("utf-16")) {
		return ""
	}
	return string(match[1])
}

// normalizeLineEnds turns CRLF and CR into LF, as XML 1.0 section 2.11 asks.
func normalizeLineEnds(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	out, afterCR := text[:0], false
	for _, c := range text {
		switch {
		case c == '\r':
			out = append(out, '\n')
		case c != '\n' || !afterCR:
			out = append(out, c)
		}
		afterCR = c == '\r'
	}
	return out
}

// IsChar reports whether XML 1.0 can carry r.
func IsChar(r rune) bool {
	return r >= 0x20 && r <= 0xD7FF || r == '\t' || r == '\n' || r == '\r' ||
		r >= 0xE000 && r <= 0xFFFD || r >= 0x10000 && r <= utf8.MaxRune
}

// ReplaceControls returns text with U+FFFD for each character that XML cannot carry.
func ReplaceControls(text string) string { return strings.Map(replaceControl, text) }

func replaceControl(r rune) rune {
	if IsChar(r) {
		return r
	}
	return utf8.RuneError
}

// checkChars returns the offset and description of the first thing in text that is no XML character.
func checkChars(text string) (int, string) {
	for i := 0; i < len(text); {
		if len(text)-i >= 8 && printable(text[i:i+8]) {
			i += 8
			continue
		}
		if c := text[i]; c-0x20 < 0x60 || isSpace(c) {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 {
			return i, fmt.Sprintf("the byte 0x%02X is not UTF-8; declare the real encoding or save as UTF-8", text[i])
		}
		if r == 0 {
			return i, "a NUL character, which XML does not allow; UTF-16 needs a byte order mark"
		}
		if !IsChar(r) {
			return i, fmt.Sprintf("the control character %U, which XML does not allow", r)
		}
		i += size
	}
	return -1, ""
}

// printable reports whether eight bytes are all from 0x20 to 0x7F: no high bit is set, nor borrowed.
func printable(eight string) bool {
	word := binary.LittleEndian.Uint64([]byte(eight))
	return (word|(word-0x2020202020202020))&0x8080808080808080 == 0
}

// IsNCName reports whether name can name an element or attribute without a prefix.
func IsNCName(name string) bool {
	for i, r := range name {
		if !IsNameChar(r, i == 0) {
			return false
		}
	}
	return name != ""
}

// IsNameChar reports whether r may stand in an NCName, as its first character or a later one.
func IsNameChar(r rune, first bool) bool {
	if r < 0xC0 {
		return uint32(r|0x20-'a') < 26 || r == '_' || !first && (uint32(r-'0') < 10 || r == '-' || r == '.' || r == 0xB7)
	}
	if r >= 0x300 && r <= 0x36F || r == 0x203F || r == 0x2040 {
		return !first
	}
	return r <= 0x1FFF && r != 0xD7 && r != 0xF7 && r != 0x37E || r == 0x200C || r == 0x200D ||
		r >= 0x2070 && r <= 0x218F || r >= 0x2C00 && r <= 0x2FEF || r >= 0x3001 && r <= 0xD7FF ||
		r >= 0xF900 && r <= 0xFDCF || r >= 0xFDF0 && r <= 0xFFFD || r >= 0x10000 && r <= 0xEFFFF
}

// TrimSpace removes XML's white space, which is narrower than Unicode's, from both ends of text.
func TrimSpace(text string) string {
	for text != "" && isSpace(text[0]) {
		text = text[1:]
	}
	for text != "" && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

var predefined = map[string]rune{"lt": '<', "gt": '>', "amp": '&', "apos": '\'', "quot": '"'}

// unescape expands character references and the five predefined entities, and no others.
func (r *Reader) unescape(text string) string {
	if strings.IndexByte(text, '&') < 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for {
		before, rest, found := strings.Cut(text, "&")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		name, after, closed := strings.Cut(rest, ";")
		char, known := reference(name)
		if utf16.IsSurrogate(char) {
			char, after = joinSurrogates(char, after)
		}
		switch {
		case !closed || !known && !IsNCName(name):
			r.fail("a bare &; write it as &amp;")
			return ""
		case !known:
			r.fail("the entity &%s; is not one of XML's five, and DTDs are never read; write the character itself", name)
			return ""
		case !IsChar(char) && !r.options.ReplaceControls:
			r.fail("&%s; is a control character, which XML does not allow", name)
			return ""
		}
		out.WriteRune(replaceControl(char))
		text = after
	}
}

// joinSurrogates reads the second half of a character beyond U+FFFF, which older Java stacks write as two references.
func joinSurrogates(high rune, text string) (char rune, rest string) {
	if name, rest, closed := strings.Cut(text, ";"); closed && strings.HasPrefix(name, "&#") {
		low, _ := reference(name[1:])
		if char := utf16.DecodeRune(high, low); char != utf8.RuneError {
			return char, rest
		}
	}
	return high, text
}

func reference(name string) (rune, bool) {
	digits, numeric := strings.CutPrefix(name, "#")
	if !numeric {
		char, ok := predefined[name]
		return char, ok
	}
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(digits, base, 31)
	return rune(code), err == nil
}
