package tree

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"castile/finding"
)

// The limits of a document. Nodes and text are counted with every alias expanded.
const (
	maxBytes = 4 << 20
	maxNodes = 200_000
	maxDepth = 64
)

// Parse reads a document, which may be empty. It returns nil if it reports any finding.
func Parse(file string, data []byte) (*Node, finding.List) {
	p := &parser{file: file}
	root := p.document(data)
	if len(p.findings) > 0 {
		return nil, p.findings
	}
	return root, nil
}

type parser struct {
	file        string
	findings    finding.List
	nodes, text int
	overflowed  bool
}

func (p *parser) fail(code string, line int, format string, args ...any) {
	p.findings.Add(finding.Error, code, finding.Pos{File: p.file, Line: line}, format, args...)
}

func (p *parser) document(data []byte) *Node {
	if len(data) > maxBytes {
		p.fail("config-limit", 0, "the file is larger than %d MiB; split the project", maxBytes>>20)
		return nil
	}
	root := &Node{Line: 1}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); len(p.findings) == 0; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			p.syntaxError(err, data)
			break
		}
		switch next := p.convert(document.Content[0], 0); {
		case root.Empty():
			root = next
		case !next.Empty():
			p.fail("config-syntax", document.Line, "a second YAML document starts here; remove the --- line")
		}
	}
	return root
}

var (
	yamlError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	tabIndent   = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
	hardSpace   = regexp.MustCompile(`(?m)^[^#\n]*(^|[: -])\x{a0}`)
	flowedValue = regexp.MustCompile(`(?m)^[^#\n]*[{\[,] *(?:\w+: +)?\$\{`)
)

// splitError parts the line, or 0, from the rest of a YAML error.
func splitError(err error) (line int, problem string) {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	return line, parts[2]
}

func (p *parser) syntaxError(err error, data []byte) {
	line, problem := splitError(err)
	remedy := "check the indentation, and put single quotes around a value that starts with a quote or symbol or holds \": \""
	lineOf := func(match []int) int { return 1 + bytes.Count(data[:match[0]], []byte("\n")) }
	switch tab, space, variable := tabIndent.FindIndex(data), hardSpace.FindIndex(data), flowedValue.FindIndex(data); {
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "Unicode"), strings.Contains(problem, "control characters"):
		remedy = "save the file as UTF-8"
	case strings.HasPrefix(problem, "unknown anchor"): // the library would quote what may be a password
		problem, remedy = "a value starts with * but names no anchor", "put it in single quotes"
	case tab != nil:
		line, problem, remedy = lineOf(tab), "the line is indented with a tab", "indent with spaces"
	case space != nil:
		line, problem, remedy = lineOf(space), "the line has a no-break space", "type a plain space in its place"
	case variable != nil:
		line, remedy = lineOf(variable), "inside { } or [ ], put a variable in quotes: \"${NAME}\""
	}
	p.fail("config-syntax", line, "this is not YAML: %s; %s", problem, remedy)
}

func (p *parser) convert(source *yaml.Node, depth int) *Node {
	n := &Node{Line: source.Line}
	if !p.spend(source, depth) {
		return n
	}
	if source.Style&yaml.TaggedStyle != 0 && source.Tag != "!!str" {
		p.fail("config-syntax", source.Line, "YAML takes a value that starts with ! for a tag; put the whole value in single quotes")
	}
	switch source.Kind {
	case yaml.AliasNode:
		return p.convert(source.Alias, depth+1)
	case yaml.MappingNode:
		n.Kind, n.Children = Mapping, p.entries(source, depth)
	case yaml.SequenceNode:
		n.Kind = List
		for _, item := range source.Content {
			n.Children = append(n.Children, p.convert(item, depth+1))
		}
	default:
		n.Text = source.Value
	}
	return n
}

// spend counts a node against the limits, and reports whether they still hold.
func (p *parser) spend(source *yaml.Node, depth int) bool {
	p.nodes++
	p.text += len(source.Value)
	if !p.overflowed && (p.nodes > maxNodes || p.text > maxBytes || depth > maxDepth) {
		p.overflowed = true
		p.fail("config-limit", source.Line, "with its aliases expanded, the file exceeds %d values, %d MiB or %d levels; simplify it",
			maxNodes, maxBytes>>20, maxDepth)
	}
	return !p.overflowed
}

// entries returns a mapping's own keys, then those that it merges with << and does not override.
func (p *parser) entries(source *yaml.Node, depth int) []*Node {
	var own, merged []*Node
	lines := map[string]int{}
	for i := 0; i < len(source.Content) && !p.overflowed; i += 2 {
		key, entry := p.convert(source.Content[i], depth+1), p.convert(source.Content[i+1], depth+1)
		entry.Key, entry.Line = key.Text, key.Line
		switch first, repeated := lines[key.Text]; {
		case p.overflowed:
		case source.Content[i].Tag == "!!merge":
			merged = append(merged, p.merged(entry)...)
		case key.Text == "":
			p.fail("config-syntax", key.Line, "a key must be plain text; put it in quotes")
		case repeated:
			p.fail("duplicate-key", key.Line, "%q is already set on line %d; keep one of the two", key.Text, first)
		default:
			lines[key.Text] = key.Line
			own = append(own, entry)
		}
	}
	for _, entry := range merged {
		if _, overridden := lines[entry.Key]; !overridden {
			lines[entry.Key] = entry.Line
			own = append(own, entry)
		}
	}
	return own
}

func (p *parser) merged(n *Node) []*Node {
	if n.Kind == Scalar {
		p.fail("config-syntax", n.Line, "<< merges mappings only; give it an alias of one")
	}
	if n.Kind != List {
		return n.Children
	}
	var entries []*Node
	for _, item := range n.Children {
		entries = append(entries, p.merged(item)...)
	}
	return entries
}
