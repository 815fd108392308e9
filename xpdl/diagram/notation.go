package diagram

import (
	"strings"

	"castile/xpdl"
)

// Glyphs are paths about 16 pixels across, centred on the origin.
const (
	ring     = "M-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0"
	envelope = "M-7-5h14v10h-14zM-7-5l7 6l7-6"
	rewind   = "M0-5v10l-7-5zM6-5v10l-6-5z"
	plus     = "M-7 0h14M0-7v14"
	cross    = "M-5-5l10 10M5-5l-10 10"
	pentagon = "M0-6l6 4.4l-2.3 7h-7.4l-2.3-7z"
	person   = "M-3-3a3 3 0 1 0 6 0a3 3 0 1 0-6 0M-6 7v-2q0-4 6-4t6 4v2z"
	sheet    = "M-5-7h10v14h-10zM-3-3h6M-3 0h6M-3 3h6"
	gear     = "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0M0-7v3M0 4v3M-7 0h3M4 0h3M-5-5l2 2M3 3l2 2M5-5l-2 2M-3 3l-2 2"
	diamond  = "M0-13l13 13l-13 13l-13-13z"

	loopGlyph       = "M-3 5a6 6 0 1 1 5 .5M-3 1v4h-4"
	parallelGlyph   = "M-4-5v10M0-5v10M4-5v10"
	sequentialGlyph = "M-5-4h10M-5 0h10M-5 4h10"
	collapsedGlyph  = "M-6-6h12v12h-12zM-4 0h8M0-4v8"
	adHocGlyph      = "M-6 1q3-5 6-1t6-1"
)

var taskGlyphs = map[xpdl.Kind]string{
	xpdl.ApplicationTask: gear, xpdl.ServiceTask: gear, xpdl.ScriptTask: sheet, xpdl.RuleTask: "M-7-5h14v10h-14zM-7-2h14M-3-2v7",
	xpdl.UserTask: person, xpdl.ManualTask: person, xpdl.SendTask: envelope, xpdl.ReceiveTask: envelope,
}

var gatewayGlyphs = map[xpdl.Gateway]string{
	xpdl.Exclusive: cross, xpdl.Parallel: plus, xpdl.Inclusive: ring, xpdl.Complex: plus + cross,
	xpdl.EventBased: pentagon + "M-10 0a10 10 0 1 0 20 0a10 10 0 1 0-20 0",
}

var triggerGlyphs = map[xpdl.TriggerKind]string{
	xpdl.MessageTrigger: envelope, xpdl.TimerTrigger: ring + "M0-5v5h4", xpdl.ConditionTrigger: sheet,
	xpdl.ErrorTrigger: "M-6 6l3-12l5 7l4-7l-3 12l-5-6z", xpdl.EscalationTrigger: "M0-7l5 13l-5-5l-5 5z",
	xpdl.SignalTrigger: "M0-7l7 12h-14z", xpdl.LinkTrigger: "M-6-2h7v-4l6 6l-6 6v-4h-7z",
	xpdl.CancelTrigger:       "M-6-4l2-2l4 4l4-4l2 2l-4 4l4 4l-2 2l-4-4l-4 4l-2-2l4-4z",
	xpdl.CompensationTrigger: rewind, xpdl.TerminateTrigger: ring,
}

func (c *canvas) glyph(class, path string, at point, scale float64) {
	if path != "" {
		c.printf(`<path class="%s" transform="translate(%.1f %.1f) scale(%.2f)" d="%s"/>`, class, at.x, at.y, scale, path)
	}
}

func (c *canvas) shape(s *shape) {
	tip := s.Label()
	if t := s.Trigger(xpdl.TimerTrigger); t != nil && t.Time.Text != "" {
		tip += ": " + t.Time.Text
	}
	if s.implied {
		c.printf(`<g class="implied %s" data-for="%s"><title>%s</title>`, s.classes(), s.ID, tip)
	} else {
		c.printf(`<g class="activity %s" data-id="%s"><title>%s</title>`, s.classes(), s.ID, tip)
	}
	switch {
	case s.Event != nil:
		c.event(s)
	case s.Kind == xpdl.Route:
		c.polyline("outline", s.port(north), s.port(east), s.port(south), s.port(west), s.port(north), s.port(east))
		c.gatewayMark(s)
	default:
		c.task(s)
	}
	c.printf("</g>\n")
}

func (s *shape) classes() string {
	classes := []string{"task", string(s.Kind)}
	switch {
	case s.Event != nil:
		classes[0] = "event"
	case s.Kind == xpdl.Route:
		classes[0] = "gateway"
	}
	if s.host != nil {
		classes = append(classes, "boundary")
		if !s.Event.Interrupting {
			classes = append(classes, "non-interrupting")
		}
	}
	return strings.Join(classes, " ")
}

func (c *canvas) event(s *shape) {
	const circle = `<circle class="%s" cx="%.1f" cy="%.1f" r="%.1f"/>`
	at := s.centre()
	c.printf(circle, "outline", at.x, at.y, s.w/2)
	if s.Kind == xpdl.IntermediateEvent {
		c.printf(circle, "mark", at.x, at.y, s.w/2-3)
	}
	switch triggers := s.Event.Triggers; len(triggers) {
	case 0:
	case 1:
		c.glyph(markClass(s.Event.Throw), triggerGlyphs[triggers[0].Kind], at, s.w/eventSize*1.1)
	default:
		c.glyph(markClass(s.Event.Throw), pentagon, at, s.w/eventSize*1.2)
	}
}

// markClass fills the glyph of what is sent, as BPMN does.
func markClass(throws bool) string {
	if throws {
		return "mark solid"
	}
	return "mark"
}

// gatewayMark shows the split, unless the gateway only joins. One that does both in different ways shows both.
func (c *canvas) gatewayMark(s *shape) {
	kind := s.Split
	if len(s.Out) < 2 && len(s.In) > 1 {
		kind = s.Join
	} else if s.Join != s.Split && len(s.In) > 1 {
		c.smallGateway(s.Join, point{s.x + 3, s.y + 3})
	}
	class := "mark bold"
	if kind == xpdl.EventBased {
		class = "mark"
	}
	c.glyph(class, gatewayGlyphs[kind], s.centre(), 1.1)
}

func (c *canvas) smallGateway(kind xpdl.Gateway, at point) {
	if kind != xpdl.Uncontrolled {
		c.glyph("mark hollow", diamond, at, 0.7)
		c.glyph("mark bold", gatewayGlyphs[kind], at, 0.5)
	}
}

func (c *canvas) task(s *shape) {
	c.rect("outline", s.rect, 9)
	if s.Transaction {
		c.rect("mark", s.grown(-3), 7)
	}
	icon := taskGlyphs[s.Kind]
	if icon == "" && s.Manual {
		icon = person
	}
	c.glyph(markClass(s.Kind == xpdl.SendTask), icon, point{s.x + 13, s.y + 10}, 0.8)
	c.text(s.centre().plus(point{0, 1}), s.nameLines())

	// XPDL lets a task join and split by itself, which BPMN has no sign for.
	if len(s.In) > 1 {
		c.smallGateway(s.Join, point{s.x + 2, s.bottom() - 2})
	}
	if len(s.Out) > 1 && !isException(exceptionsLast(s.Out)[1]) {
		c.smallGateway(s.Split, point{s.right() - 2, s.y + 2})
	}
	markers := s.markers()
	for i, marker := range markers {
		c.glyph("mark", marker, point{s.centre().x + 14*(float64(i)-float64(len(markers)-1)/2), s.bottom() - 8}, 0.85)
	}
}

// markers are the signs along a task's bottom edge.
func (s *shape) markers() []string {
	var markers []string
	switch loop := s.Loop; {
	case loop == nil:
	case !loop.MultiInstance:
		markers = append(markers, loopGlyph)
	case loop.Sequential:
		markers = append(markers, sequentialGlyph)
	default:
		markers = append(markers, parallelGlyph)
	}
	if s.ForCompensation {
		markers = append(markers, rewind)
	}
	if s.Kind == xpdl.Block || s.Kind == xpdl.SubflowTask {
		markers = append(markers, collapsedGlyph)
	}
	if s.Set != nil && s.Set.AdHoc != nil {
		markers = append(markers, adHocGlyph)
	}
	return markers
}
