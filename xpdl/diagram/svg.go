package diagram

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"castile/xpdl"
)

// style is scoped, so that the drawing can stand inside a page. A page's own rules restyle `.outline`.
const style = `
.castile text{font:11px Arial,Helvetica,"Liberation Sans",sans-serif;fill:#1c2530;text-anchor:middle}
.castile .heading{font-size:15px;font-weight:bold;text-anchor:start}
.castile .outline{fill:#fff;stroke:#33404f;stroke-width:1.4}
.castile .task .outline{fill:#f1f6fc}
.castile .gateway .outline{fill:#fff8dc}
.castile .start .outline{fill:#eaf7e6}
.castile .end .outline{fill:#fdeceb;stroke-width:3.2}
.castile .subflow .outline{stroke-width:2.8}
.castile .non-interrupting circle{stroke-dasharray:4 2}
.castile .mark{fill:none;stroke:#33404f;stroke-width:1.1;stroke-linejoin:round}
.castile .solid{fill:#33404f;stroke:#fff;stroke-width:.7}
.castile .bold{stroke-width:2.8}
.castile .hollow{fill:#fff}
.castile .band rect{fill:none;stroke:#97a3b0}
.castile .band .header{fill:#eef1f4}
.castile .line{fill:none;stroke:#33404f;stroke-width:1.2;stroke-linejoin:round}
.castile .arrow{fill:#33404f}
.castile .exception .line{stroke:#b3372c;stroke-dasharray:6 3}
.castile .exception .arrow{fill:#b3372c}
.castile .association .line{stroke-dasharray:2 3}
.castile .condition text{fill:#1d5a96}
`

const margin, headingHeight = 20.0, 34.0

// A canvas writes SVG. Every string that it formats is escaped, so no name can become markup.
type canvas struct{ bytes.Buffer }

func (c *canvas) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			var escaped strings.Builder
			_ = xml.EscapeText(&escaped, []byte(text)) // a Builder cannot fail
			args[i] = escaped.String()
		}
	}
	fmt.Fprintf(c, format, args...)
}

func render(panels []*panel) []byte {
	var body, c canvas
	width, top := 0.0, margin
	for _, p := range panels {
		extent := p.extent()
		body.printf(`<g class="flow" data-id="%s">`+"\n", p.id)
		body.printf(`<text class="heading" x="%.1f" y="%.1f">%s</text>`+"\n", margin, top+15, p.title)
		body.printf(`<g transform="translate(%.1f %.1f)">`+"\n", margin-extent.x, top+headingHeight-extent.y)
		body.panel(p)
		body.printf("</g>\n</g>\n")
		width, top = max(width, extent.w, textWidth(p.title)*1.5), top+headingHeight+extent.h+margin
	}
	width += 2 * margin
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" class="castile" role="img" width="%.0f" height="%.0f" viewBox="0 0 %.0f %.0f">`+"\n", width, top, width, top)
	c.printf("<title>%s</title>\n", panels[0].title)
	c.WriteString("<style>" + style + "</style>\n" + `<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	c.Write(body.Bytes())
	c.WriteString("</svg>\n")
	return c.Bytes()
}

func (p *panel) extent() rect {
	var all rect
	for _, b := range p.bands {
		all = all.union(b.rect)
	}
	for _, s := range slices.Concat(p.shapes, p.extras) {
		all = all.union(s.rect)
	}
	for _, l := range p.labels {
		all = all.union(l.rect)
	}
	for _, e := range p.edges {
		for _, at := range e.path {
			all = all.union(around(at, 2, 2))
		}
	}
	return all
}

func (c *canvas) panel(p *panel) {
	for _, b := range p.bands {
		c.band(b)
	}
	for _, e := range p.edges {
		c.edge(e)
	}
	for _, s := range slices.Concat(p.shapes, p.extras) {
		c.shape(s)
	}
	for _, l := range p.labels {
		c.printf(`<g class="%s" data-for="%s">`, l.class, l.id)
		c.text(l.centre(), l.lines)
		c.printf("</g>\n")
	}
}

func (c *canvas) rect(class string, r rect, radius int) {
	c.printf(`<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="%d"/>`, class, r.x, r.y, r.w, r.h, radius)
}

func (c *canvas) text(centre point, lines []string) {
	for i, line := range lines {
		c.printf(`<text x="%.1f" y="%.1f">%s</text>`, centre.x, centre.y+4+lineHeight*(float64(i)-float64(len(lines)-1)/2), line)
	}
}

func (c *canvas) polyline(class string, points ...point) {
	c.printf(`<polyline class="%s" points="`, class)
	for _, p := range points {
		c.printf("%.1f,%.1f ", p.x, p.y)
	}
	c.printf(`"/>`)
}

func (c *canvas) band(b band) {
	header, angle := b.header(), -90
	if b.vertical {
		angle = 0
	}
	c.printf(`<g class="band %s" data-id="%s">`, b.class, b.id)
	c.rect("frame", b.rect, 0)
	c.rect("header", header, 0)
	c.printf(`<g transform="rotate(%d %.1f %.1f)">`, angle, header.centre().x, header.centre().y)
	c.text(header.centre(), wrap(b.name, max(header.w, header.h)-8, 2))
	c.printf("</g></g>\n")
}

var edgeClasses = map[xpdl.ConditionType]string{xpdl.Otherwise: " otherwise", xpdl.Exception: " exception", xpdl.DefaultException: " exception otherwise"}

func (c *canvas) edge(e *edge) {
	switch {
	case e.Transition != nil:
		c.printf(`<g class="transition%s" data-id="%s"><title>%s</title>`, edgeClasses[e.Type], e.ID, e.text())
	case e.association:
		c.printf(`<g class="association">`)
	default:
		c.printf(`<g class="implied">`)
	}
	c.polyline("line", e.path...)
	head := along(e.path[len(e.path)-1], e.path[len(e.path)-2])
	c.polyline("arrow", head(0, 0), head(9, 4), head(9, -4))
	switch tail := along(e.path[0], e.path[1]); {
	case e.Transition == nil:
	case e.Type == xpdl.Otherwise || e.Type == xpdl.DefaultException:
		c.polyline("mark", tail(4, -5), tail(10, 5))
	case e.Condition.Text != "" && e.from.isBox():
		c.polyline("mark hollow", tail(0, 0), tail(6, 4), tail(12, 0), tail(6, -4), tail(0, 0))
	}
	c.printf("</g>\n")
}

// along measures from one end of a leg: so far towards the other, and so far to the side.
func along(from, to point) func(forward, aside float64) point {
	heading := to.minus(from).times(1 / max(to.minus(from).length(), 0.01))
	return func(forward, aside float64) point {
		return from.plus(heading.times(forward)).plus(point{-heading.y, heading.x}.times(aside))
	}
}
