package mock

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"castile/expr"
	"castile/finding"
	"castile/value"
)

// A Script holds each operation's rules. The first that applies answers a call; if none does, the sample answers it.
type Script map[string][]Rule

// A Rule says how to answer some calls. Its programs can read `request` and `headers`.
// At most one of Reply, Fault, Status and Drop is set; with none, the answer is the sample.
type Rule struct {
	When  *expr.Program // nil applies to every call
	Times int           // how many calls the rule answers; zero sets no limit
	Delay time.Duration

	Reply   *expr.Program // laid over the sample
	Headers *expr.Program // the reply's SOAP headers
	Fault   *Fault
	Status  int  // an HTTP status, with no envelope
	Drop    bool // close the connection without a word

	line int
}

// A Fault is one that the operation declares, or a plain one if it has no Name.
type Fault struct {
	Name    string
	Code    string
	Message *expr.Program
	Detail  *expr.Program // laid over the sample of a declared fault's detail
}

// ParseScript reads a script from YAML. A value is data, unless it is text that starts with =, which is an expression.
func ParseScript(data []byte) (Script, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return nil, err
	}
	script, p := Script{}, new(parser)
	for _, document := range root.Content {
		p.entries(document, func(key, rules *yaml.Node) {
			items := []*yaml.Node{rules}
			if rules.Kind == yaml.SequenceNode {
				items = rules.Content
			}
			for _, item := range items {
				script[key.Value] = append(script[key.Value], p.rule(item))
			}
		})
	}
	return script, errors.Join(p.mistakes...)
}

// orOmit marks undefined, which would otherwise vanish from its object and let the sample show through.
var orOmit, _ = expr.Compile("given === undefined ? " + value.JSON(Omit) + " : given")

type parser struct{ mistakes []error }

func (p *parser) fail(n *yaml.Node, format string, args ...any) {
	p.mistakes = append(p.mistakes, fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...)))
}

func (p *parser) entries(n *yaml.Node, visit func(key, v *yaml.Node)) {
	if n.Kind != yaml.MappingNode {
		p.fail(n, "expected `key: value` entries")
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		if seen[pair[0].Value] {
			p.fail(pair[0], "%s is written twice", pair[0].Value)
		}
		seen[pair[0].Value] = true
		visit(pair[0], pair[1])
	}
}

// fields reads a mapping with fixed keys.
func (p *parser) fields(n *yaml.Node, readers map[string]func(*yaml.Node)) {
	p.entries(n, func(key, v *yaml.Node) {
		if read := readers[key.Value]; read != nil {
			read(v)
			return
		}
		known := slices.Sorted(maps.Keys(readers))
		p.fail(key, "unknown key %q%s; the keys here are %s", key.Value, finding.Suggest(key.Value, known), strings.Join(known, ", "))
	})
}

func (p *parser) rule(n *yaml.Node) Rule {
	rule := Rule{line: n.Line}
	p.fields(n, map[string]func(*yaml.Node){
		"when":    func(v *yaml.Node) { rule.When = p.expression(v) },
		"times":   func(v *yaml.Node) { rule.Times = p.number(v, 1, math.MaxInt32) },
		"delay":   func(v *yaml.Node) { p.decode(v, &rule.Delay, "a duration with its unit, such as 500ms or 2s") },
		"reply":   func(v *yaml.Node) { rule.Reply = p.template(v) },
		"headers": func(v *yaml.Node) { rule.Headers = p.template(v) },
		"fault":   func(v *yaml.Node) { rule.Fault = p.fault(v) },
		"status":  func(v *yaml.Node) { rule.Status = p.number(v, 200, 599) },
		"drop":    func(v *yaml.Node) { p.decode(v, &rule.Drop, "true or false") },
	})
	return rule
}

func (p *parser) fault(n *yaml.Node) *Fault {
	fault := new(Fault)
	if n.Kind == yaml.ScalarNode {
		fault.Name = n.Value
		return fault
	}
	p.fields(n, map[string]func(*yaml.Node){
		"name":    func(v *yaml.Node) { p.decode(v, &fault.Name, "a name") },
		"code":    func(v *yaml.Node) { p.decode(v, &fault.Code, "a code, such as Client") },
		"message": func(v *yaml.Node) { fault.Message = p.template(v) },
		"detail":  func(v *yaml.Node) { fault.Detail = p.template(v) },
	})
	return fault
}

func (p *parser) decode(n *yaml.Node, target any, wanted string) {
	if n.Decode(target) != nil {
		p.fail(n, "expected %s", wanted)
	}
}

func (p *parser) number(n *yaml.Node, least, most int) int {
	number, err := strconv.Atoi(n.Value)
	if err != nil || number < least || number > most {
		p.fail(n, "expected a whole number from %d to %d", least, most)
	}
	return number
}

func (p *parser) expression(n *yaml.Node) *expr.Program {
	program, err := expr.Compile(strings.TrimPrefix(n.Value, "="))
	if err != nil {
		p.fail(n, "%v", err)
		return expr.Literal(nil)
	}
	return program
}

func (p *parser) template(n *yaml.Node) *expr.Program {
	switch {
	case n.Kind == yaml.AliasNode:
		p.fail(n, "a script takes no aliases; write the value out")
	case n.Kind == yaml.MappingNode:
		var members []expr.Member
		p.entries(n, func(key, v *yaml.Node) {
			members = append(members, expr.Member{Key: key.Value, Program: p.template(v)})
		})
		return expr.Object(members...)
	case n.Kind == yaml.SequenceNode:
		var items []*expr.Program
		for _, item := range n.Content {
			items = append(items, p.template(item))
		}
		return expr.List(items...)
	case strings.HasPrefix(n.Value, "="):
		return expr.Let([]expr.Member{{Key: "given", Program: p.expression(n)}}, orOmit)
	}
	return expr.Literal(literal(n))
}

// literal never respells a scalar: 0010 and 2027-01-02 stay text, and 1.10 keeps its scale.
func literal(n *yaml.Node) value.Value {
	if n.Style == 0 {
		if n.ShortTag() == "!!null" {
			return value.Null{}
		}
		if parsed, err := value.ParseJSON([]byte(n.Value)); err == nil && value.JSON(parsed) == n.Value {
			return parsed
		}
	}
	return value.String(n.Value)
}
