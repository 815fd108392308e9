package project

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"castile/engine/model"
	"castile/finding"
	"castile/value"
)

// placeholder stands where the user has to write something.
const placeholder = "TODO"

// An entry is one key of a section of castile.yaml, as lines with no indentation of their own.
type entry struct {
	key   string
	notes []string
	lines []string
}

// commented returns the entry switched off. Notes have two marks, so that they stay comments when one is removed.
func (e *entry) commented() []string {
	var lines []string
	for _, note := range e.notes {
		lines = append(lines, "## "+note)
	}
	for _, line := range e.lines {
		lines = append(lines, "# "+line)
	}
	return lines
}

// A scaffold holds an entry for each gap of a definition.
type scaffold struct {
	*Project
	bindings, conditions []*entry
	byKey                map[string]*entry
}

func newScaffold(p *Project) *scaffold {
	s := &scaffold{Project: p, byKey: map[string]*entry{}}
	for _, gap := range p.Definition.Gaps {
		switch gap.Kind {
		case model.ConditionGap:
			s.condition(gap.Key, title(gap.Name, gap.Pos), "written as: "+excerpt(gap.Text))
		case model.ChoiceGap:
			s.choice(gap)
		default:
			s.binding(gap)
		}
	}
	return s
}

func title(name string, at finding.Pos) string {
	return excerpt(name) + " (" + excerpt(at.String()) + ")"
}

func (s *scaffold) condition(key string, notes ...string) {
	if !slices.ContainsFunc(s.conditions, func(e *entry) bool { return e.key == key }) {
		s.conditions = append(s.conditions, &entry{key, notes, []string{yamlText(key) + ": " + placeholder}})
	}
}

func (s *scaffold) choice(gap model.Gap) {
	heading := []string{title(gap.Name, gap.Pos) + ": a person chooses until its exits have conditions; one can be `otherwise`"}
	for _, exit := range gap.Exits {
		if exit.Condition != "" {
			continue
		}
		note := "to " + excerpt(exit.To)
		if exit.Name != "" {
			note = fmt.Sprintf("%q, %s", excerpt(exit.Name), note)
		}
		s.condition(exit.Key, append(heading, note)...)
		heading = nil
	}
}

func (s *scaffold) binding(gap model.Gap) {
	e := s.byKey[gap.Key]
	if e == nil {
		e = &entry{gap.Key, []string{title(gap.Name, gap.Pos)}, []string{yamlText(gap.Key) + ":"}}
		s.byKey[gap.Key], s.bindings = e, append(s.bindings, e)
	}
	if gap.Text != "" {
		e.notes = append(e.notes, "written as: "+excerpt(gap.Text))
	}
	if len(gap.Parameters) > 0 {
		e.notes = append(e.notes, "parameters: "+describeParameters(gap.Parameters))
	}
	heading := "  " + gap.Setting + ":"
	at := slices.IndexFunc(e.lines, func(line string) bool { return strings.HasPrefix(line, heading) })
	switch {
	case gap.Entry != "" && at >= 0:
		e.lines = slices.Insert(e.lines, at+1, "    "+yamlText(gap.Entry)+": "+placeholder)
	case gap.Entry != "":
		e.lines = append(e.lines, heading, "    "+yamlText(gap.Entry)+": "+placeholder)
	case at >= 0:
	case gap.Setting == "call":
		e.lines = append(e.lines, indent("  ", s.call(gap))...)
	case slices.Contains([]string{"input", "output", "before", "after", "assign", "deadlines"}, gap.Setting):
		e.lines = append(e.lines, heading+" {}")
	case gap.Setting == "each":
		e.lines = append(e.lines, heading+" {over: "+placeholder+"}")
	default:
		e.lines = append(e.lines, heading+" "+placeholder)
	}
}

func describeParameters(parameters []model.Parameter) string {
	modes := map[model.Mode]string{model.In: "in ", model.Out: "out ", model.InOut: "in/out "}
	var described []string
	for _, p := range parameters {
		described = append(described, strings.TrimSpace(modes[p.Mode]+excerpt(p.Name+" "+p.Type)))
	}
	return strings.Join(described, ", ")
}

// call suggests the operation whose name is most like the step's, and maps what has the same name on both sides.
func (s *scaffold) call(gap model.Gap) []string {
	operation := s.likeliestOperation(gap.Name, gap.Key[strings.LastIndex(gap.Key, "/")+1:])
	if operation == nil {
		return []string{"call: " + placeholder}
	}
	readable, writable := s.dataOf(gap)
	lines := []string{"call: " + yamlText(operation.Service+"."+operation.Name)}
	lines = append(lines, nest("input", inputs(operation.Request, readable, 0))...)
	return append(lines, nest("output", outputs(operation.Reply, "reply", writable, 0))...)
}

// dataOf returns the names that a binding can read and write, by their folded spelling.
func (s *scaffold) dataOf(gap model.Gap) (readable, writable map[string]string) {
	readable, writable = map[string]string{}, map[string]string{}
	processID, _, _ := strings.Cut(gap.Key, "/")
	if process := s.Definition.Process(processID); process != nil && len(gap.Parameters) == 0 {
		for _, field := range process.Fields {
			gap.Parameters = append(gap.Parameters, model.Parameter{Name: field.Name, Mode: model.InOut})
		}
	}
	for _, p := range gap.Parameters {
		if p.Mode&model.In != 0 && identifier.MatchString(p.Name) {
			readable[fold(p.Name)] = p.Name
		}
		if p.Mode&model.Out != 0 && identifier.MatchString(p.Name) {
			writable[fold(p.Name)] = p.Name
		}
	}
	return readable, writable
}

// mappingDepth is how far into a message fields are matched by name.
const mappingDepth = 3

func inputs(request *value.Type, data map[string]string, depth int) []string {
	if request == nil || depth == mappingDepth {
		return nil
	}
	var lines []string
	for _, field := range request.Fields {
		key, source, nested := yamlText(field.Name), data[fold(field.Name)], inputs(field.Type, data, depth+1)
		matches := slices.ContainsFunc(nested, func(line string) bool {
			return !strings.HasSuffix(line, ":") && !strings.HasSuffix(line, ": "+placeholder)
		})
		switch {
		case source != "":
			lines = append(lines, key+": "+source)
		case matches || field.Required && len(nested) > 0:
			lines = append(lines, nest(key, nested)...)
		case field.Required:
			lines = append(lines, key+": "+placeholder)
		}
	}
	return lines
}

// outputs removes from data each name that it maps.
func outputs(reply *value.Type, path string, data map[string]string, depth int) []string {
	if reply == nil || depth == mappingDepth {
		return nil
	}
	var lines []string
	for _, field := range reply.Fields {
		if target := data[fold(field.Name)]; target != "" && identifier.MatchString(field.Name) {
			lines = append(lines, target+": "+path+"."+field.Name)
			delete(data, fold(field.Name))
		}
	}
	for _, field := range reply.Fields {
		if identifier.MatchString(field.Name) {
			lines = append(lines, outputs(field.Type, path+"."+field.Name, data, depth+1)...)
		}
	}
	return lines
}

// likeliestOperation returns the operation that shares at least half its words with one of the names, or nil.
func (s *scaffold) likeliestOperation(names ...string) *model.Operation {
	var best *model.Operation
	bestScore := 0.49
	for _, service := range s.Services {
		for _, candidate := range service.OperationNames() {
			for _, name := range names {
				score := likeness(name, candidate)
				if score <= bestScore {
					continue
				}
				if operation, err := service.Operation(candidate); err == nil {
					best, bestScore = operation, score
				}
			}
		}
	}
	return best
}

var (
	word       = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\p{Lo}+|\d+`)
	identifier = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
	plainText  = regexp.MustCompile(`^[\pL\d_][\pL\d_./-]*$`)
)

// likeness is the share of their words that two names have in common.
func likeness(a, b string) float64 {
	if fold(a) == fold(b) {
		return 1
	}
	ours, theirs, shared := word.FindAllString(a, -1), word.FindAllString(b, -1), 0
	for _, w := range ours {
		if slices.ContainsFunc(theirs, func(other string) bool { return strings.EqualFold(w, other) }) {
			shared++
		}
	}
	return float64(2*shared) / float64(max(1, len(ours)+len(theirs)))
}

// fold makes orderId, ORDER_ID and @order-id the same.
func fold(name string) string { return strings.ToLower(strings.Join(word.FindAllString(name, -1), "")) }

func nest(key string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return append([]string{key + ":"}, indent("  ", lines)...)
}

func indent(prefix string, lines []string) []string {
	indented := make([]string, len(lines))
	for i, line := range lines {
		indented[i] = prefix + line
	}
	return indented
}

func yamlText(text string) string {
	if plainText.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// excerpt fits a modeller's text into one line of a comment.
func excerpt(text string) string {
	const limit = 160
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	if len(line) > limit {
		return string(line[:limit]) + "..."
	}
	return string(line)
}
