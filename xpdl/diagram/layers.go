package diagram

import (
	"slices"

	"castile/xpdl"
)

const (
	columnGap, labelledColumnGap = 48.0, 130.0
	rowGap                       = 48.0
)

// placeInLayers lays the flow out from left to right. A shape's column is its longest path from a start,
// leaving out the edges that close a loop, and its row is the first free one at or below its predecessor's.
func (p *panel) placeInLayers(flow *xpdl.Flow, pool *xpdl.Pool) {
	next, labelled := map[*shape][]*shape{}, map[*shape]bool{}
	for _, e := range p.edges {
		from := e.from.anchor()
		next[from] = append(next[from], e.to.anchor())
		labelled[from] = labelled[from] || e.text() != ""
	}
	order := p.forwardOrder(flow, next)
	position, column := map[*shape]int{}, map[*shape]int{}
	for i, s := range order {
		position[s] = i
	}
	for _, s := range order {
		next[s] = slices.DeleteFunc(next[s], func(to *shape) bool { return position[to] <= position[s] })
		for _, to := range next[s] {
			column[to] = max(column[to], column[s]+1)
		}
	}

	widths, gaps, rowHeight := make([]float64, len(order)), make([]float64, len(order)), 0.0
	for _, s := range order {
		s.resize(0, 0)
		c := column[s]
		widths[c], gaps[c], rowHeight = max(widths[c], s.w), max(gaps[c], columnGap), max(rowHeight, s.h+rowGap)
		if labelled[s] {
			gaps[c] = labelledColumnGap
		}
	}
	lefts := make([]float64, len(order)+1)
	for c := range order {
		lefts[c+1] = lefts[c] + widths[c] + gaps[c]
	}
	for s, row := range assignRows(order, next, column) {
		s.rect = around(point{lefts[column[s]] + widths[column[s]]/2, float64(row) * rowHeight}, s.w, s.h)
	}
	p.bands = nil
	p.stackLanes(pool, false)
}

// anchor is the shape whose place decides this one's.
func (s *shape) anchor() *shape {
	if s.host != nil {
		return s.host
	}
	return s
}

// forwardOrder sorts the shapes so that only an edge that closes a loop points backwards. First exits come first.
func (p *panel) forwardOrder(flow *xpdl.Flow, next map[*shape][]*shape) []*shape {
	var roots, finished []*shape
	for _, a := range flow.Starts {
		roots = append(roots, p.shapeOf[a].anchor())
	}
	for _, s := range p.shapes {
		if len(s.In) == 0 {
			roots = append(roots, s)
		}
	}
	seen := map[*shape]bool{}
	var visit func(*shape)
	visit = func(s *shape) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, to := range slices.Backward(next[s]) {
			visit(to)
		}
		finished = append(finished, s)
	}
	slices.Reverse(roots)
	for _, s := range slices.Concat(roots, p.shapes) {
		visit(s)
	}
	slices.Reverse(finished)
	return finished
}

// assignRows keeps a chain on one row, and keeps that row free as far as the chain's farthest successor.
func assignRows(order []*shape, next map[*shape][]*shape, column map[*shape]int) map[*shape]int {
	type track struct {
		lane *xpdl.Lane
		row  int
	}
	rows, wanted := map[*shape]int{}, map[*shape]int{}
	freeFrom := map[track]int{} // the first column that nothing on the track has reached
	for _, s := range order {
		t := track{s.Lane, wanted[s]}
		for freeFrom[t] > column[s] {
			t.row++
		}
		rows[s], freeFrom[t] = t.row, column[s]+1
		for i, to := range next[s] {
			if row, ok := wanted[to]; to.Lane == s.Lane && (!ok || t.row < row) {
				wanted[to] = t.row
			}
			if i == 0 && to.Lane == s.Lane {
				freeFrom[t] = column[to]
			}
		}
	}
	return rows
}
