package expr

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja/token"
)

type wordKind uint8

const (
	endWord wordKind = iota
	nameWord
	numberWord
	quotedWord // a string, a regular expression or a piece of a template
	symbolWord
)

// A word is a token, told apart only as far as respelling needs. The parser judges whether it is valid.
type word struct {
	space, text string // space holds the comments too
	kind        wordKind
	isField     bool // follows a dot
	depth       int  // 1 if it opens a bracket, -1 if it closes one
	reopens     bool // closes one and opens the next, as the middle of a template does
	closeBefore []string
}

var (
	spaceAhead    = regexp.MustCompile(`^(?:[\s\v\p{Z}\x{FEFF}]+|//[^\r\n\x{2028}\x{2029}]*|/\*(?s:.*?)(?:\*/|$))*`)
	templateAhead = regexp.MustCompile("^(?s).(?:\\\\.|[^\\\\])*?(?:`|\\$\\{|\\\\?$)")
	patternAhead  = regexp.MustCompile(`^/(?:\\.|\[(?:\\.|[^\]\\\n])*\]?|[^/\\\n\[])*/?\w*`)
	wordsAhead    = []struct {
		kind wordKind
		*regexp.Regexp
	}{
		{nameWord, regexp.MustCompile(`^[\pL_$][\pL\pN\pM_$]*`)},
		{numberWord, regexp.MustCompile(`^(?:0[xX]\w*|(?:\d[\d_]*\.?|\.\d)[\d_]*(?:[eE][+-]?\d+)?\w*)`)},
		{quotedWord, regexp.MustCompile(`^(?s:"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?)`)},
		{symbolWord, regexp.MustCompile(`^(?s:\.\.\.|<>|=>|[=!]==?|[<>]=|&&|\|\||\?\?|\?\.|\+\+|--|.)`)},
	}
)

func (w word) isName() bool {
	keyword, _ := token.IsKeyword(w.text)
	return w.kind == nameWord && (w.isField || keyword == 0 || keyword == token.ASYNC) && w.text != "let"
}

func (w word) isOperand() bool {
	return w.isName() || w.kind == numberWord || w.kind == quotedWord || slices.Contains([]string{"true", "false", "null"}, w.text)
}

func (w word) endsOperand() bool {
	return w.depth <= 0 && !w.reopens && (w.isOperand() || w.depth < 0 || w.text == "++" || w.text == "--")
}

func (w word) startsOperand() bool {
	return w.depth >= 0 && (w.isOperand() || w.depth > 0 || slices.Contains([]string{"!", "-", "new", "typeof"}, w.text))
}

// A bracket is one that scan has seen open.
type bracket struct {
	template   bool
	holdsArrow bool
}

// scan splits src into words, the last of them an endWord, and refuses what would cost the parser too much.
func scan(src string) (words []word) {
	open := []bracket{{}}
	var previous word
	var closed bracket
	for {
		w := word{space: spaceAhead.FindString(src), isField: previous.text == "." || previous.text == "?."}
		if src = src[len(w.space):]; src == "" {
			return append(words, w)
		}
		w.read(src, previous, open[len(open)-1].template)
		src = src[len(w.text):]
		if w.text == "=>" {
			// The parser reads an arrow's parameters twice, so nesting there doubles its work at each level.
			if previous.text == ")" && closed.holdsArrow {
				fail("a function cannot be the default of a parameter")
			}
			open[len(open)-1].holdsArrow = true
		}
		if w.depth < 0 && len(open) > 1 {
			closed, open = open[len(open)-1], open[:len(open)-1]
			open[len(open)-1].holdsArrow = open[len(open)-1].holdsArrow || closed.holdsArrow
		}
		if w.depth > 0 || w.reopens {
			if open = append(open, bracket{template: w.kind == quotedWord}); len(open) > MaxNesting+1 {
				fail("brackets are nested more than %d deep", MaxNesting)
			}
		}
		words, previous = append(words, w), w
	}
}

func (w *word) read(src string, previous word, inTemplate bool) {
	resumes := src[0] == '}' && inTemplate
	switch {
	case src[0] == '`' || resumes:
		w.kind, w.text = quotedWord, templateAhead.FindString(src)
		if opens := strings.HasSuffix(w.text, "${"); resumes {
			w.depth, w.reopens = -1, opens
		} else if opens {
			w.depth = 1
		}
		return
	case src[0] == '/' && !previous.endsOperand():
		w.kind, w.text = quotedWord, patternAhead.FindString(src)
		return
	case strings.IndexByte("([{", src[0]) >= 0:
		w.depth = 1
	case strings.IndexByte(")]}", src[0]) >= 0:
		w.depth = -1
	}
	for _, ahead := range wordsAhead {
		if w.kind, w.text = ahead.kind, ahead.FindString(src); w.text != "" {
			return
		}
	}
}
