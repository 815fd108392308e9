package diagram

import (
	"cmp"
	"math"
	"strings"
	"unicode"

	"castile/xpdl"
)

const (
	fontSize, lineHeight = 11.0, 13.0
	maxLabel             = 48 // bytes
	labelWidth           = 132.0
)

// A label is text that stands beside an event, a gateway or an edge.
type label struct {
	rect
	id    string
	class string
	lines []string
}

// textWidth estimates, since the viewer chooses the font.
func textWidth(text string) float64 {
	ems := 0.0
	for _, r := range text {
		switch {
		case r >= 0x2E80: // CJK
			ems++
		case strings.ContainsRune("mwMW@%", r):
			ems += 0.86
		case strings.ContainsRune(` iljtfr.,;:!'"|()[]`, r):
			ems += 0.32
		case unicode.IsUpper(r):
			ems += 0.7
		default:
			ems += 0.57
		}
	}
	return ems * fontSize * 1.12 // the widest common sans-serif
}

// wrap breaks text into at most maxLines lines, ending in an ellipsis if there is more.
func wrap(text string, width float64, maxLines int) []string {
	var lines []string
	rest := []rune(strings.Join(strings.Fields(text), " "))
	for len(rest) > 0 && len(lines) < maxLines {
		n := lineLength(rest, width)
		lines, rest = append(lines, strings.TrimSpace(string(rest[:n]))), rest[n:]
	}
	if len(rest) > 0 {
		last := []rune(lines[maxLines-1])
		lines[maxLines-1] = string(last[:max(len(last)-1, 0)]) + "…"
	}
	return lines
}

// lineLength prefers to break at a space, then within an identifier at its punctuation or a capital.
func lineLength(text []rune, width float64) int {
	space, joint := 0, 0
	for i, r := range text {
		if i > 0 && r == ' ' {
			space = i + 1
		}
		if i > 0 && (strings.ContainsRune("_.-/(", text[i-1]) || unicode.IsUpper(r) && unicode.IsLower(text[i-1])) {
			joint = i
		}
		if width -= textWidth(string(r)); width < 0 {
			return cmp.Or(space, joint, max(i, 1))
		}
	}
	return len(text)
}

// text is what is written on the edge: its name, its condition, or both.
func (e *edge) text() string {
	if e.Transition == nil {
		return ""
	}
	name := e.Name
	if isGeneratedName(e.Transition) {
		name = ""
	}
	switch condition := cmp.Or(strings.TrimSuffix(e.Condition.Text, ";"), e.Exception); {
	case condition == "" || condition == name:
		return name
	case name == "":
		return condition
	default:
		return name + ": " + condition
	}
}

// isGeneratedName recognises the names that editors give every transition.
func isGeneratedName(t *xpdl.Transition) bool {
	word := strings.ToLower(strings.TrimFunc(t.Name, func(r rune) bool { return !unicode.IsLetter(r) }))
	return t.Name == t.ID || t.Name == t.From.ID+"_"+t.To.ID || word == "transition"
}

func (p *panel) placeLabels(space *space) {
	for _, s := range append(p.shapes, p.extras...) {
		// Boundary events side by side leave no room for names, which their tooltips have.
		if !s.isBox() && (s.host == nil || len(s.host.guests) <= 2) {
			p.placeLabel(space, s.ID, "label", s.Name, func(w, h float64) []rect { return placesAround(s.rect, w, h) })
		}
	}
	for _, e := range p.edges {
		if text := e.text(); text != "" {
			if len(text) > maxLabel && e.Name != "" && !isGeneratedName(e.Transition) {
				text = e.Name // the tooltip still has the condition
			}
			p.placeLabel(space, e.ID, "label condition", text, func(w, h float64) []rect { return e.placesAlong(space, w, h) })
		}
	}
}

// placeLabel takes the first place that hides least, trying the text narrower if it has to.
func (p *panel) placeLabel(space *space, id, class, text string, places func(w, h float64) []rect) {
	var best label
	least := math.Inf(1)
	for i, width := range []float64{labelWidth, labelWidth * 0.6} {
		lines, widest := wrap(text, width, 3+2*i), 0.0
		if len(lines) == 0 {
			return
		}
		for _, line := range lines {
			widest = max(widest, textWidth(line))
		}
		brokenWords := float64(len(strings.Fields(strings.Join(lines, " "))) - len(strings.Fields(text)))
		for _, place := range places(widest, float64(len(lines))*lineHeight) {
			if cost := space.cost(place, hiding) + max(brokenWords, 0)*0.7; cost < least {
				best, least = label{place, id, class, lines}, cost
			}
		}
	}
	p.labels = append(p.labels, best)
	space.add(obstacle{rect: best.grown(2)})
}

func hiding(o *obstacle) float64 {
	if o.edge != nil {
		return 1
	}
	return 5
}

func placesAround(r rect, w, h float64) []rect {
	var places []rect
	for _, side := range []point{south, north, east, west, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}} {
		reach := point{(r.w+w)/2 + 5, (r.h+h)/2 + 4}
		if side.x != 0 && side.y != 0 {
			reach = point{w/2 + 6, (r.h+h)/2 + 1}
		}
		places = append(places, around(r.centre().plus(point{side.x * reach.x, side.y * reach.y}), w, h))
	}
	return places
}

// placesAlong lists the places beside the edge, except where another edge runs with it and could claim the label.
func (e *edge) placesAlong(space *space, w, h float64) []rect {
	var places []rect
	path := e.path
	others := func(o *obstacle) float64 {
		if o.edge == e {
			return 0
		}
		return 1
	}
	for _, fraction := range []float64{0.5, 0.3, 0.7, 0.12, 0.88} {
		for i := 1; i < len(path); i++ {
			step := path[i].minus(path[i-1])
			offset := point{w/2 + 5, 0}
			if math.Abs(step.x) > math.Abs(step.y) {
				offset = point{0, -h/2 - 3}
			}
			if at := path[i-1].plus(step.times(fraction)); space.cost(around(at, 4, 4), others) == 0 {
				places = append(places, around(at.plus(offset), w, h), around(at.minus(offset), w, h))
			}
		}
	}
	// Between two shapes that stand close, the only room is beyond them.
	middle := between(path[0], path[len(path)-1]).centre()
	return append(places, placesAround(around(middle, taskWidth, taskHeight), w, h)[:2]...)
}
