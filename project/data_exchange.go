package project

import (
	"math"
	"slices"
	"strings"
	"time"

	"castile/datalayer"
	"castile/datalayer/schema"
	"castile/engine/model"
	"castile/expr"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/value"
)

// dataService starts the name under which steps call a data node. No other service's name has a colon.
const dataService = "data:"

// DataService returns the service that stands for a data node.
func DataService(node string) string { return dataService + node }

// DataNodeOf returns the data node that a service stands for, if it does.
func DataNodeOf(service string) (node string, ok bool) {
	return strings.CutPrefix(service, dataService)
}

// dataPolicy makes a step wait for as long as a data node is away.
var dataPolicy = model.Policy{Repeatable: true, Attempts: math.MaxInt32, Backoff: 250 * time.Millisecond, MaxBackoff: 15 * time.Second}

// flows are the two ends at which a project's data flows are described.
type flows struct {
	suppliers map[string][]supplier // by data id
	receives  []receiver
}

type supplier struct {
	pos    finding.Pos
	node   string
	fields []string // nil if only running it can tell
}

type receiver struct {
	pos   finding.Pos
	node  string
	query schema.Query
}

// check reports whether a definition lets the receiver read what it asks for.
func (r receiver) check(d *schema.Declaration) (findings finding.List) {
	r.query.Data = schema.Names{d.ID}
	if _, err := r.query.Check(r.node, map[string]*schema.Declaration{d.ID: d}, func(string) (*value.Type, bool) { return nil, true }); err != nil {
		findings.Add(finding.Error, "not-readable", r.pos, "%v", err)
	}
	return findings
}

// exchanges implements model.Exchanges, offline.
type exchanges struct {
	*loader
	placement Placement
}

// Place implements model.Exchanges. A step runs where its binding says, else where its service is called, else at the definition node.
func (x *exchanges) Place(site model.Site) string {
	departments, top := x.Standing.Tree, x.Standing.DefinedAt
	servers := x.placement.Services[site.Service]
	var served []string
	if len(servers) == 1 {
		served = departments.servedBy(servers[0])
	}
	home := departments.DataNode(top)
	switch {
	case site.At == "" && (len(served) == 0 || slices.Contains(served, home)):
		return home
	case site.At == "" && len(served) > 1:
		x.fail("missing-key", site.Pos, "the task server %s serves %s; say with `at` where this step runs", servers[0], strings.Join(served, " and "))
		return served[0]
	case site.At == "" && !departments.Governs(top, served[0]):
		x.fail("outside-subtree", site.Pos, "%s may define processes only for its own subtree, and its service puts this step at %s; "+
			"change the service's `domain`, or define the project higher up", top, served[0])
		return served[0]
	case site.At == "":
		return served[0]
	case !x.knowsDepartment(site.At, site.Pos):
		return home
	}
	node := departments.DataNode(site.At)
	if !departments.Governs(top, site.At) {
		x.fail("outside-subtree", site.Pos, "%s may define processes only for its own subtree, and this step runs at %s; "+
			"change `at`, or define the project higher up", top, site.At)
	} else if len(served) > 0 && !slices.Contains(served, node) {
		x.fail("binding-conflict", site.Pos, "this step runs at %s, but its service %s is called by %s, whose data node is %s; remove `at`",
			site.At, site.Service, servers[0], served[0])
	}
	return node
}

// declared returns nil for data that is unknown, which it reports, or already reported.
func (x *exchanges) declared(id string, at finding.Pos) *Data {
	d := x.DataNamed(id)
	if d == nil {
		var ids []string
		for _, d := range x.Data {
			ids = append(ids, d.ID)
		}
		x.fail("unknown-data", at, "there is no data %q%s; declare it under `data`", id, finding.Suggest(id, ids))
	} else if d.unusable {
		return nil
	}
	return d
}

// Supply implements model.Exchanges.
func (x *exchanges) Supply(node string, source *model.SupplySource) *model.Exchange {
	d := x.declared(source.Data, source.Pos)
	if d == nil {
		return nil
	}
	s := supplier{pos: source.Pos, node: node}
	if source.Fields == nil || source.Fields.Fields != nil {
		s.fields = []string{}
	}
	if source.Fields != nil {
		for _, field := range source.Fields.Fields {
			s.fields = append(s.fields, field.Name)
		}
	}
	x.suppliers[d.ID] = append(x.suppliers[d.ID], s)
	request := &value.Type{Kind: value.RecordKind, Fields: []value.Field{{Name: "fields", Type: d.SupplyType()}, {Name: "file", Type: datalayer.FileType}}}
	return &model.Exchange{
		Operation: model.Operation{Service: DataService(node), Name: datalayer.SupplyOperation, Request: request, Policy: dataPolicy},
		Input: func(parts ...expr.Member) *expr.Program {
			parts = append(parts, expr.Member{}) // no file
			return datalayer.SupplyInput(d.ID, parts[0].Program, parts[1].Program)
		},
	}
}

// Receive implements model.Exchanges. Who may read is checked later, once the owners are known.
func (x *exchanges) Receive(node string, source *model.ReceiveSource, typeOf func(string) (*value.Type, bool)) *model.Exchange {
	query := schema.Query{Data: source.Data, Own: source.Own, Where: source.Where, Fields: source.Fields, Documents: source.Documents, MaxAge: source.MaxAge}
	asOwner := map[string]*schema.Declaration{}
	for _, id := range query.Data {
		d := x.declared(id, source.Pos)
		if d == nil {
			return nil
		}
		asOwner[id] = &schema.Declaration{ID: id, Owner: node, Fields: d.Fields}
	}
	reply, err := query.Check(node, asOwner, typeOf)
	if err != nil {
		x.fail("bad-receive", source.Pos, "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
		return nil
	}
	x.receives = append(x.receives, receiver{source.Pos, node, query})
	return &model.Exchange{
		Operation: model.Operation{Service: DataService(node), Name: datalayer.ReceiveOperation, Reply: reply, Policy: dataPolicy},
		Input:     func(parameters ...expr.Member) *expr.Program { return datalayer.ReceiveInput(query, parameters...) },
	}
}

// noteSuppliers keeps in mind what a binding supplies, although its package was not loaded.
func (x *exchanges) noteSuppliers(binding *tree.Node) {
	if supplies := binding.Get("supply"); supplies != nil {
		service, _, _ := strings.Cut(binding.Value("call"), ".")
		node := x.Place(model.Site{Pos: x.Pos(binding, tree.Join("bindings", binding.Key)), At: binding.Value("at"), Service: service})
		for _, supply := range oneOrMore(supplies) {
			id := supply.Value("data")
			x.suppliers[id] = append(x.suppliers[id], supplier{pos: x.Pos(supply, tree.Join("bindings", binding.Key)), node: node})
		}
	}
}
