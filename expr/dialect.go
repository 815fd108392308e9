package expr

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja/token"
)

// notIn is how Python's "not in" reaches the parser: as the one operator of that precedence that we do not offer.
const notIn = token.INSTANCEOF

// Python's not and its conditional expression reach the parser as calls of these names.
const (
	notMarker = "$not"
	ifMarker  = "$if" // a if c else b is a ? $if(c) : b
)

var (
	literalWords = map[string]string{"True": "true", "False": "false", "None": "null"}
	infixWords   = map[string]string{"and": "&&", "AND": "&&", "or": "||", "OR": "||", "is": "=="}
	casts        = map[string]string{"int": "~~", "long": "~~", "short": "~~", "double": "+", "float": "+"}
	suffixed     = regexp.MustCompile(`^([0-9][0-9_]*)[lL]$|^([0-9.][0-9._eE+-]*)[dDfF]$`)
)

// A respeller rewrites Java's and Python's spellings as JavaScript, word by word and keeping lines.
type respeller struct {
	words []word
	open  []opening
	ifs   int // conditional expressions that have yet to reach their else
}

// An opening is a bracket of the source, or one that the respeller added and must close before certain words.
type opening struct {
	closeBefore []string
}

var (
	afterNot   = strings.Fields("&& || ?? ? : , ; ) ] }")
	afterValue = strings.Fields(", ; ) ] }")
)

func respell(src string, expression bool) string {
	r := &respeller{words: scan(src)}
	if expression {
		r.parenthesizeObject()
	}
	var out strings.Builder
	for i := range r.words {
		r.replace(i)
		w := &r.words[i]
		for r.closes(i) {
			r.open = r.open[:len(r.open)-1]
			out.WriteString(")")
		}
		out.WriteString(w.space)
		out.WriteString(w.text)
		if w.depth < 0 && len(r.open) > 0 {
			r.open = r.open[:len(r.open)-1]
		}
		if w.depth > 0 || w.reopens || w.closeBefore != nil {
			r.open = append(r.open, opening{w.closeBefore})
		}
	}
	return out.String()
}

func (r *respeller) closes(i int) bool {
	if len(r.open) == 0 || r.open[len(r.open)-1].closeBefore == nil {
		return false
	}
	w := r.words[i]
	startsStatement := strings.Contains(w.space, "\n") && w.kind == nameWord && r.at(i-1).endsOperand()
	return w.kind == endWord || w.depth < 0 || startsStatement || slices.Contains(r.open[len(r.open)-1].closeBefore, w.text)
}

func (r *respeller) at(i int) word {
	if i < 0 || i >= len(r.words) {
		return word{kind: endWord}
	}
	return r.words[i]
}

// parenthesizeObject makes a leading { an object, where JavaScript would see a block.
func (r *respeller) parenthesizeObject() {
	if r.words[0].text != "{" {
		return
	}
	end := len(r.words) - 1
	for r.words[end-1].text == ";" {
		end--
	}
	r.words[0].space += "("
	r.words[end].space = ")" + r.words[end].space
}

func (r *respeller) replace(i int) {
	w, before, after := &r.words[i], r.at(i-1), r.at(i+1)
	isKey := after.text == ":" && (before.text == "{" || before.text == ",")
	switch {
	case w.text == "<>" && after.text == "(" && r.at(i-2).text == "new":
		w.text = "" // new ArrayList<>()
	case w.text == "<>":
		w.text = "!="
	case w.kind == numberWord:
		w.text = suffixed.ReplaceAllString(w.text, "$1$2")
	case w.text == "(" && casts[after.text] != "" && r.at(i+2).text == ")" && r.at(i+3).startsOperand():
		w.text, w.depth = " "+casts[after.text], 0
		r.erase(i+1, i+3)
	case w.kind != nameWord || w.isField || isKey || w.text == "":
	case w.text == "instanceof":
		fail("the operator instanceof is not supported; use typeof or Array.isArray")
	case literalWords[w.text] != "":
		w.text = literalWords[w.text]
	case w.text == "is" && after.text == "not":
		w.text, w.kind = "!=", symbolWord
		r.erase(i+1, i+2)
	case w.text == "not" && after.text == "in":
		w.text, w.kind = notIn.String(), symbolWord
		r.erase(i+1, i+2)
	case infixWords[w.text] != "" && before.endsOperand() && after.startsOperand():
		w.text, w.kind = infixWords[w.text], symbolWord
	case (w.text == "not" || w.text == "NOT") && after.startsOperand():
		// Unlike !, not binds more loosely than a comparison.
		w.text, w.kind, w.closeBefore = " "+notMarker+"(", symbolWord, afterNot
	case w.text == "if" && r.continuesOperand(i):
		w.text, w.kind, w.closeBefore = "?", symbolWord, []string{":"}
		r.words[i+1].space = " " + ifMarker + "(" + after.space
		r.ifs++
	case w.text == "else" && r.ifs > 0:
		w.text, w.kind = ":", symbolWord
		r.ifs--
	default:
		r.typedDeclaration(i)
	}
}

// continuesOperand reports whether a word follows an operand on the same line, where no statement can begin.
func (r *respeller) continuesOperand(i int) bool {
	before := r.at(i - 1)
	if !before.endsOperand() || strings.Contains(r.at(i).space, "\n") {
		return false
	}
	if before.text != ")" {
		return before.text != "}" || r.at(i+1).text != "("
	}
	start := i - 1
	for depth := -1; depth < 0 && start > 0; depth += r.at(start).depth {
		if start--; r.at(start).reopens {
			depth++
		}
	}
	return !slices.Contains([]string{"if", "for", "while"}, r.at(start-1).text)
}

func (r *respeller) erase(from, to int) {
	for i := from; i < to; i++ {
		r.words[i] = word{space: r.words[i].space, kind: symbolWord}
	}
}

// typedDeclaration rewrites `long n = 0`, `for (String s : list)` and `catch (Exception e)`.
func (r *respeller) typedDeclaration(i int) {
	before, start := r.at(i-1), i
	within := ""
	if before.text == "(" {
		within = r.at(i - 2).text
	}
	if i > 0 && !slices.Contains([]string{";", "{", "}"}, before.text) && within != "for" && within != "catch" {
		return
	}
	if r.at(i).text == "final" {
		i++
	}
	typeName, name := r.at(i).text, r.skipType(i)
	next := r.at(name + 1).text
	if !r.at(i).isName() || !r.at(name).isName() || strings.Contains(r.at(name).space, "\n") || r.at(name).text == "of" ||
		!slices.Contains([]string{"=", ";", ",", ":", ")"}, next) {
		return
	}
	r.erase(start, name)
	if within != "catch" {
		r.words[start].text = "var "
	}
	if next == ":" {
		r.words[name+1].text = " of "
	} else if next == "=" && casts[typeName] == "~~" && name == i+1 {
		r.words[name+1].text, r.words[name+1].closeBefore = "= ~~(", afterValue
	}
}

// skipType returns the word after a type such as java.util.List<String> or int[].
func (r *respeller) skipType(i int) int {
	for i++; r.at(i).text == "." && r.at(i+1).kind == nameWord; {
		i += 2
	}
	if r.at(i).text == "<" && r.at(i+1).isName() && r.at(i+2).text == ">" {
		i += 3
	}
	if r.at(i).text == "[" && r.at(i+1).text == "]" {
		i += 2
	}
	return i
}
