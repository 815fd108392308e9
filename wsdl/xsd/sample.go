package xsd

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"castile/value"
)

// A sample leaves out optional elements past these sizes, and everything past the last two.
const (
	sampleDepth     = 5
	sampleElements  = 200
	maxSampleSize   = 50_000
	maxSampleLength = 1 << 16
)

// Sample returns a valid value for e, the same each time. It includes optional content until it recurs or grows large.
func (s *Set) Sample(e *Element) value.Value { return (&sampler{set: s}).element(e) }

type sampler struct {
	set   *Set
	open  []*Type
	count int
}

func (s *sampler) roomy() bool { return len(s.open) < sampleDepth && s.count < sampleElements }

func (s *sampler) element(e *Element) value.Value {
	s.count++
	t := s.choose(e.Type)
	if t == nil || s.count > maxSampleSize {
		if e.Nillable {
			return value.Null{}
		}
		if t = e.Type; len(s.open) > 4*sampleDepth || s.count > maxSampleSize {
			return value.NewObject(0)
		}
	}
	s.open = append(s.open, t)
	defer func() { s.open = s.open[:len(s.open)-1] }()
	switch {
	case t.form == arrayForm:
		return s.array(t)
	case t.form == untypedForm && t != structType:
		return value.String(cmp.Or(e.preset.text, "string"))
	case t.form == dataSetForm:
		return single("Table", value.List{single("Column", value.String("string"))})
	case t.form != declaredForm:
		return single("key", value.String("string"))
	case t.scalar() && t == e.Type:
		return s.text(t.text, e.preset)
	}
	object := value.NewObject(len(t.fields))
	if t != e.Type {
		object.Set(value.TypeKey, value.String(t.key))
	}
	s.record(t, e.preset, object)
	return object
}

func single(key string, v value.Value) *value.Object {
	return value.ObjectOf(value.Member{Key: key, Value: v})
}

// choose returns a concrete type for t that is not already being sampled, or nil.
func (s *sampler) choose(t *Type) *Type {
	if !t.abstract && !slices.Contains(s.open, t) {
		return t
	}
	for _, candidate := range t.concrete() {
		if t.abstract && !slices.Contains(s.open, candidate) {
			return candidate
		}
	}
	return nil
}

func (s *sampler) array(t *Type) value.Value {
	if s.choose(t.item.Type) == nil {
		return value.List{}
	}
	v := s.element(t.item)
	for range t.rank {
		v = value.List{v}
	}
	return v
}

func (s *sampler) record(t *Type, p preset, object *value.Object) {
	for _, a := range t.attributes {
		// An IDREF would need an ID to point to.
		if a.required || s.roomy() && !strings.HasPrefix(a.text.builtin, "IDREF") {
			object.Set(a.key, s.text(a.text, a.preset))
		}
	}
	if t.text != nil {
		object.Set(value.TextKey, s.text(t.text, p))
	}
	if t.content != nil {
		s.particle(t, t.content, object)
	}
}

// avoidable reports whether p leads straight to something best left out: a recursion, an abstraction or a wildcard.
func (s *sampler) avoidable(p *particle) bool {
	switch p.kind {
	case elementParticle:
		return p.element.abstract || s.choose(p.element.Type) == nil
	case wildcardParticle:
		return true
	case choiceParticle:
		return !slices.ContainsFunc(p.children, func(c *particle) bool { return !s.avoidable(c) })
	}
	return slices.ContainsFunc(p.children, func(c *particle) bool { return c.min > 0 && s.avoidable(c) })
}

func (s *sampler) particle(t *Type, p *particle, object *value.Object) {
	times := p.min
	if times == 0 && s.roomy() && !s.avoidable(p) {
		times = 1
	}
	for i := 0; i < times && s.count <= maxSampleSize; i++ {
		switch p.kind {
		case elementParticle:
			f := t.fields[p.slot]
			add(object, f.key, f.repeats(), s.element(f.element))
		case wildcardParticle:
			e := s.wildElement(t, p.wildcard)
			key := keyOf(e.Name, t.wildcards[0].home())
			add(object, key, object.Get(key) != nil, s.element(e))
		case choiceParticle:
			if len(p.children) > 0 {
				s.particle(t, p.children[max(0, slices.IndexFunc(p.children, func(c *particle) bool { return !s.avoidable(c) }))], object)
			}
		default:
			s.count++
			for _, child := range p.children {
				s.particle(t, child, object)
			}
		}
	}
}

func add(object *value.Object, key string, repeats bool, v value.Value) {
	if repeats {
		list, isList := object.Get(key).(value.List)
		if earlier := object.Get(key); earlier != nil && !isList {
			list = value.List{earlier}
		}
		object.Set(key, append(list, v))
		return
	}
	object.Set(key, v)
}

// wildElement returns an element that w admits: a declared one if w insists on that.
func (s *sampler) wildElement(t *Type, w *wildcard) *Element {
	if w.process == "strict" {
		for _, e := range s.set.globals {
			if _, taken := t.byKey[e.Name.Local]; !taken && w.admits(e.Name.Space) && !e.abstract && s.choose(e.Type) != nil {
				return e
			}
		}
	}
	if w.other {
		return Untyped(xml.Name{Space: "urn:example", Local: "any"})
	}
	return Untyped(xml.Name{Space: w.home(), Local: "any"})
}

func (s *sampler) text(of *simple, p preset) value.Value {
	candidates := of.candidates()
	if of.builtin == "ID" {
		s.count++
		candidates = slices.Insert(candidates, 0, "id"+strconv.Itoa(s.count))
	}
	if p.fixed || p.text != "" {
		candidates = slices.Insert(candidates, 0, p.text)
	}
	return of.firstValid(candidates)
}

func (s *simple) firstValid(candidates []string) value.Value {
	for _, text := range candidates {
		if v, problem := s.read(text, nil); problem == "" {
			if _, problem := s.write(v); problem == "" {
				return v
			}
		}
	}
	return value.String(candidates[0])
}

var layoutExample = strings.NewReplacer("Y", "2024", "M", "01", "D", "31", "h", "12", "m", "30", "s", "00")

// candidates returns at least one text that s may admit, the most natural first.
func (s *simple) candidates() []string {
	if s.enumeration != nil {
		return slices.Concat(slices.DeleteFunc(slices.Clone(s.enumeration), func(text string) bool { return text == "" }), []string{""})
	}
	length := min(s.minLength, maxSampleLength)
	texts := s.plainCandidates(length)
	for _, p := range slices.Backward(s.patterns) {
		texts = append(texts, p.examples(length)...)
	}
	return texts
}

func (s *simple) plainCandidates(length int) []string {
	fitted := func(natural int) int {
		if s.maxLength != nil {
			natural = min(natural, *s.maxLength)
		}
		return max(natural, length)
	}
	switch s.primitive {
	case booleanKind:
		return []string{"true", "1"}
	case integerKind, decimalKind, floatKind:
		return s.numberCandidates()
	case temporalKind:
		text := layoutExample.Replace(s.layout)
		texts := []string{text, text + "Z", text + ".000Z", text + "+01:00"}
		if strings.Contains(s.layout, "T") {
			texts[0], texts[1] = texts[1], texts[0]
		}
		return s.withinBounds(texts)
	case durationKind:
		return s.withinBounds([]string{"PT1H", "P1D"})
	case base64Kind:
		return []string{base64.StdEncoding.EncodeToString([]byte(strings.Repeat("data", fitted(4))[:fitted(4)]))}
	case hexKind:
		return []string{strings.Repeat("0A", fitted(2))}
	case listKind:
		word, _ := value.Text(s.item.firstValid(s.item.candidates()))
		return []string{strings.TrimSpace(strings.Repeat(word+" ", fitted(1)))}
	case unionKind:
		var texts []string
		for _, member := range s.members {
			texts = append(texts, member.candidates()...)
		}
		return append(texts, "")
	}
	word := cmp.Or(map[string]string{"anyURI": "urn:example", "language": "en"}[s.builtin], "string")
	return []string{(word + strings.Repeat("x", length))[:fitted(len(word))]}
}

// withinBounds puts first an inclusive bound of a date or duration, or a year within an exclusive one.
func (s *simple) withinBounds(texts []string) []string {
	for i, b := range []bound{s.upper, s.lower} {
		if year, err := strconv.Atoi(b.text[:min(len(b.text), 4)]); b.exclusive && err == nil {
			texts = slices.Insert(texts, 0, fmt.Sprintf("%04d%s", year+[]int{-1, 1}[i], b.text[min(len(b.text), 4):]))
		}
	}
	for _, b := range []bound{s.upper, s.lower} {
		if b.text != "" && !b.exclusive {
			texts = slices.Insert(texts, 0, b.text)
		}
	}
	return texts
}

func (s *simple) numberCandidates() []string {
	texts := []string{"1.5", "1", "0", "-1"}
	if s.primitive == integerKind {
		texts = texts[1:]
	}
	var ends []decimal.Decimal
	for _, b := range []bound{s.lower, s.upper} {
		if b.text != "" {
			end, one := value.Number(b.text).Decimal(), decimal.NewFromInt(1)
			ends = append(ends, end)
			texts = append(texts, b.text, end.Add(one).String(), end.Sub(one).String())
		}
	}
	if len(ends) == 2 {
		texts = append(texts, decimal.Avg(ends[0], ends[1]).String())
	}
	return texts
}
