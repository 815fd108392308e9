package soundness

import (
	"fmt"
	"strconv"

	"github.com/beevik/etree"

	"castile/engine/model"
)

// PNML returns p as a place/transition net (ISO/IEC 15909-2), with a page for its body and one for each block.
// Such a net cannot look upstream or withdraw tokens: inclusive and quorum joins are written as parallel ones,
// and these and cancelling vertices carry a toolspecific element that says what they really are.
func PNML(p *model.Process) []byte {
	document := etree.NewDocument()
	document.CreateProcInst("xml", `version="1.0" encoding="UTF-8"`)
	root := document.CreateElement("pnml")
	root.CreateAttr("xmlns", "http://www.pnml.org/version-2009/grammar/pnml")
	w := &pnmlWriter{}
	whole := w.add(root, "net", p.ID)
	whole.CreateAttr("type", "http://www.pnml.org/version-2009/grammar/ptnet")
	for _, g := range graphs(p) {
		w.page = w.add(whole, "page", "")
		w.write(build(g))
	}
	document.Indent(2)
	out, _ := document.WriteToBytes() // writing to memory cannot fail
	return out
}

type pnmlWriter struct {
	page   *etree.Element
	ids    int
	places map[*arc]*etree.Element
	sink   *etree.Element
}

func (w *pnmlWriter) add(parent *etree.Element, tag, name string) *etree.Element {
	w.ids++
	e := parent.CreateElement(tag)
	e.CreateAttr("id", tag+strconv.Itoa(w.ids))
	if name != "" {
		annotate(e, "name", name)
	}
	return e
}

func annotate(e *etree.Element, tag, text string) {
	e.CreateElement(tag).CreateElement("text").SetText(text)
}

func (w *pnmlWriter) link(from, to *etree.Element) {
	e := w.add(w.page, "arc", "")
	e.CreateAttr("source", from.SelectAttrValue("id", ""))
	e.CreateAttr("target", to.SelectAttrValue("id", ""))
}

func (w *pnmlWriter) place(a *arc) *etree.Element {
	if w.places[a] == nil {
		w.places[a] = w.add(w.page, "place", "")
	}
	return w.places[a]
}

func (w *pnmlWriter) write(n *net) {
	w.places, w.sink = map[*arc]*etree.Element{}, w.add(w.page, "place", "end")
	annotate(w.place(n.entry), "initialMarking", "1")
	for _, v := range n.vertices {
		if len(v.in) == 0 {
			v.detach()
		}
	}
	for _, v := range n.vertices {
		if v.join != model.Merge {
			w.transitions(v, v.in)
			continue
		}
		for _, a := range v.in {
			w.transitions(v, []*arc{a})
		}
	}
}

func (w *pnmlWriter) transitions(v *vertex, inputs []*arc) {
	name := "start"
	if v.node != nil {
		name = v.node.Label()
	}
	firings, complete := v.firings(false)
	for _, outputs := range firings {
		t := w.add(w.page, "transition", name)
		if v.halts || v.cancels || !complete || v.join == model.InclusiveJoin || v.join == model.QuorumJoin {
			note := t.CreateElement("toolspecific")
			note.CreateAttr("tool", "castile")
			note.CreateAttr("version", "1")
			note.SetText(fmt.Sprintf("inclusive=%t quorum=%d cancels=%t terminates=%t allExits=%t",
				v.join == model.InclusiveJoin, v.quorum, v.cancels, v.halts, complete))
		}
		for _, a := range inputs {
			w.link(w.place(a), t)
		}
		for _, a := range outputs {
			w.link(t, w.place(a))
		}
		if len(outputs) == 0 {
			w.link(t, w.sink)
		}
	}
}
