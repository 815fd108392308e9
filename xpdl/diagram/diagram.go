// Package diagram draws an XPDL process as SVG, in BPMN notation.
//
// Every activity, transition and lane is a group with a data-id attribute and CSS classes, such as
// "activity task user" or "transition exception", so that a page can overlay an instance's state on the drawing.
package diagram

import (
	"slices"

	"castile/xpdl"
)

// Options change how a process is drawn.
type Options struct {
	// Layout ignores the file's coordinates. Without it, they are ignored only if they are missing or useless.
	Layout bool
}

// SVG draws the process, and below it each activity set in a panel of its own. The result has no script and refers to nothing outside it.
func SVG(p *xpdl.Process, options Options) []byte {
	panels := []*panel{newPanel(&p.Element, &p.Flow, poolOf(p), p.Package.MessageFlows, options)}
	blocks := map[*xpdl.ActivitySet]string{}
	for _, flow := range p.Flows() {
		for _, a := range flow.Activities {
			blocks[a.Set] = a.Name
		}
	}
	for _, set := range p.Sets {
		inner := newPanel(&set.Element, &set.Flow, nil, p.Package.MessageFlows, options)
		if set.Name == "" && blocks[set] != "" {
			inner.title = blocks[set]
		}
		if len(set.Activities) > 0 {
			panels = append(panels, inner)
		}
	}
	return render(panels)
}

func poolOf(p *xpdl.Process) *xpdl.Pool {
	if i := slices.IndexFunc(p.Package.Pools, func(pool *xpdl.Pool) bool { return pool.Process == p }); i >= 0 {
		return p.Package.Pools[i]
	}
	return nil
}

// A panel is the drawing of one flow.
type panel struct {
	id, title string
	bands     []band
	shapes    []*shape // those that take a place of their own
	extras    []*shape // those placed by another: boundary events, and starts and ends that the file only implies
	edges     []*edge
	labels    []label
	shapeOf   map[*xpdl.Activity]*shape
}

// A shape is an activity, or an event that stands for a deadline or an implied start or end.
type shape struct {
	*xpdl.Activity
	rect
	implied bool   // it is no activity of the process
	host    *shape // of a boundary event
	onTop   bool   // of its host, not at the bottom
	guests  []*shape
}

// An edge is a transition, or an implied connection.
type edge struct {
	*xpdl.Transition // nil if implied
	from, to         *shape
	association      bool
	path             []point
}

// A band is a pool or a lane.
type band struct {
	rect
	class, id, name string
	vertical        bool
}

func newPanel(owner *xpdl.Element, flow *xpdl.Flow, pool *xpdl.Pool, messages []*xpdl.MessageFlow, options Options) *panel {
	p := &panel{id: owner.ID, title: owner.Label(), shapeOf: map[*xpdl.Activity]*shape{}}
	if owner.Name == "" && pool != nil && pool.Name != "" {
		p.title = pool.Name
	}
	p.addFlow(flow)
	if options.Layout || !p.placeFromFile(pool) {
		p.placeInLayers(flow, pool)
	}
	space := newSpace()
	for _, s := range p.shapes {
		s.seatGuests()
		space.addShape(s)
	}
	for _, s := range p.extras {
		space.addShape(s)
	}
	for _, b := range p.bands {
		space.add(obstacle{rect: b.header()})
	}
	p.addImpliedEvents(flow, space)
	p.addMessages(messages, space)
	p.route(space)
	p.placeLabels(space)
	return p
}

func (p *panel) addFlow(flow *xpdl.Flow) {
	for _, a := range flow.Activities {
		p.shapeOf[a] = &shape{Activity: a}
	}
	for _, a := range flow.Activities {
		s := p.shapeOf[a]
		if a.Event != nil && p.shapeOf[a.Event.AttachedTo] != nil {
			p.attach(s, p.shapeOf[a.Event.AttachedTo])
		} else {
			p.shapes = append(p.shapes, s)
		}
	}
	for _, a := range flow.Activities {
		s, timers := p.shapeOf[a], map[string]*shape{}
		for _, d := range a.Deadlines {
			timer := impliedEvent(a, xpdl.IntermediateEvent)
			timer.Event = &xpdl.Event{Interrupting: !d.Async, Triggers: []*xpdl.Trigger{{Kind: xpdl.TimerTrigger, Time: d.When}}}
			timers[d.Exception] = timer
			p.attach(timer, s)
		}
		for _, t := range exceptionsLast(a.Out) {
			e := &edge{Transition: t, from: s, to: p.shapeOf[t.To]}
			if t.Type == xpdl.Exception && timers[t.Exception] != nil {
				e.from = timers[t.Exception]
			}
			p.edges = append(p.edges, e)
		}
		if s.Trigger(xpdl.CompensationTrigger) != nil && s.host != nil && p.shapeOf[s.host.Compensation] != nil {
			p.edges = append(p.edges, &edge{from: s, to: p.shapeOf[s.host.Compensation], association: true})
		}
	}
}

func isException(t *xpdl.Transition) bool {
	return t.Type == xpdl.Exception || t.Type == xpdl.DefaultException
}

// exceptionsLast keeps the usual path on the first row of a layout.
func exceptionsLast(exits []*xpdl.Transition) []*xpdl.Transition {
	usual := slices.DeleteFunc(slices.Clone(exits), isException)
	return append(usual, slices.DeleteFunc(slices.Clone(exits), func(t *xpdl.Transition) bool { return !isException(t) })...)
}

func impliedEvent(at *xpdl.Activity, kind xpdl.Kind) *shape {
	return &shape{Activity: &xpdl.Activity{Element: xpdl.Element{ID: at.ID}, Kind: kind, Event: &xpdl.Event{}}, implied: true}
}

func (p *panel) attach(guest, host *shape) {
	guest.host, host.guests = host, append(host.guests, guest)
	p.extras = append(p.extras, guest)
}

// Sizes of shapes, in pixels.
const (
	taskWidth, taskHeight = 104.0, 60.0
	eventSize, guestSize  = 32.0, 26.0
	gatewaySize           = 42.0
)

// resize gives the shape its size, which for a task is at least enough for its name and its boundary events.
func (s *shape) resize(width, height float64) {
	switch {
	case s.Event != nil:
		s.w, s.h = eventSize, eventSize
	case s.Kind == xpdl.Route:
		s.w, s.h = gatewaySize, gatewaySize
	default:
		s.w = max(width, taskWidth, float64(len(s.guests))*(guestSize+6)+20)
		s.h = max(height, taskHeight, float64(len(s.nameLines()))*lineHeight+32)
	}
}

func (s *shape) nameLines() []string { return wrap(s.Label(), s.w-10, 5) }

// seatGuests lines the boundary events up along the top and bottom edges, from the right.
func (s *shape) seatGuests() {
	seated := map[point]float64{}
	for _, guest := range s.guests {
		side := guest.outward()
		guest.rect = around(point{s.right() - 20 - seated[side]*(guestSize+6), s.port(side).y + 3*side.y}, guestSize, guestSize)
		seated[side]++
	}
}

// outward is the direction in which a boundary event's edges leave.
func (s *shape) outward() point {
	if s.onTop {
		return north
	}
	return south
}

// addBeside puts an implied event on the first side of s that has room. It returns nil if none has.
func (p *panel) addBeside(s *shape, kind xpdl.Kind, space *space, sides ...point) *shape {
	for _, side := range sides {
		at := around(s.port(side).plus(side.times(40)), guestSize, guestSize)
		if space.cost(at.grown(8), nil) == 0 {
			event := impliedEvent(s.Activity, kind)
			event.rect, p.extras = at, append(p.extras, event)
			space.addShape(event)
			return event
		}
	}
	return nil
}

// addImpliedEvents shows where a flow without start and end events begins and ends, wherever there is room.
func (p *panel) addImpliedEvents(flow *xpdl.Flow, space *space) {
	for _, a := range flow.Starts {
		if s := p.shapeOf[a]; a.Kind != xpdl.StartEvent {
			if start := p.addBeside(s, xpdl.StartEvent, space, west, north, south, east); start != nil {
				p.edges = append(p.edges, &edge{from: start, to: s})
			}
		}
	}
	for _, s := range p.shapes {
		if s.Ends && s.Kind != xpdl.EndEvent {
			if end := p.addBeside(s, xpdl.EndEvent, space, east, south, north, west); end != nil {
				p.edges = append(p.edges, &edge{from: s, to: end})
			}
		}
	}
}

// addMessages shows each end of a message flow as an envelope that names the other party, wherever there is room.
func (p *panel) addMessages(flows []*xpdl.MessageFlow, space *space) {
	add := func(own, other xpdl.Endpoint, sent bool, preposition string) {
		s := p.shapeOf[own.Activity]
		if s == nil {
			return
		}
		if envelope := p.addBeside(s, xpdl.IntermediateEvent, space, north, south); envelope != nil {
			envelope.Name = preposition + partyAt(other)
			envelope.Event = &xpdl.Event{Throw: sent, Interrupting: true, Triggers: []*xpdl.Trigger{{Kind: xpdl.MessageTrigger}}}
			e := &edge{from: envelope, to: s, association: true}
			if sent {
				e.from, e.to = s, envelope
			}
			p.edges = append(p.edges, e)
		}
	}
	for _, f := range flows {
		add(f.Source, f.Target, true, "to ")
		add(f.Target, f.Source, false, "from ")
	}
}

func partyAt(end xpdl.Endpoint) string {
	switch {
	case end.Pool != nil && end.Pool.Name != "":
		return end.Pool.Name
	case end.Process != nil:
		return end.Process.Label()
	}
	return end.ID
}
