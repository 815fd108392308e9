package dispatch

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"castile/engine"
	"castile/engine/model"
	"castile/internal/errkind"
	"castile/project"
	"castile/wsdl"
)

// An Entry is something that can be called: a service, a deployed process or an endpoint.
type Entry struct {
	Name       string   `json:"name"`
	Kind       string   `json:"kind" enum:"soap,http,sql,command,process,endpoint"`
	Version    int64    `json:"version"`
	Namespace  string   `json:"namespace"`
	Operations []string `json:"operations"`
	Domains    []string `json:"domains" doc:"Where castile.yaml has a service called, or a process started"`
	Servers    []string `json:"servers" doc:"Those of them that are live and offer it"`
	Waiting    int      `json:"waiting" doc:"Calls that wait for a live server"`
	// Path is where the centre serves it, if it does.
	Path string `json:"path,omitempty"`
}

// A Query selects entries by parts of their names, in any letter case. An empty field selects all.
type Query struct {
	Name      string `query:"name"`
	Operation string `query:"operation"`
	Namespace string `query:"namespace"`
}

func (q Query) selects(e Entry) bool {
	holds := func(text, part string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(part)) }
	return holds(e.Name, q.Name) && holds(e.Namespace, q.Namespace) &&
		(q.Operation == "" || slices.ContainsFunc(e.Operations, func(name string) bool { return holds(name, q.Operation) }))
}

// Search returns the entries that a query selects, by name.
func (c *Centre) Search(ctx context.Context, query Query) ([]Entry, error) {
	waiting, err := c.Store.CountDispatches(ctx, nobody)
	if err != nil {
		return nil, err
	}
	current, entries := c.Catalog.Current(), []Entry{}
	for name, s := range current.Services {
		e := Entry{Name: name, Kind: string(s.Part.Kind), Version: s.Version, Namespace: project.Namespace(name),
			Operations: s.Part.OperationNames(), Waiting: waiting[name], Domains: current.Placement.Services[name]}
		if contract, _ := s.Part.WSDL(); contract != nil {
			e.Namespace = contract.Namespace
		} else if s.Part.Publish {
			e.Path = soapPath(name)
		}
		entries = append(entries, c.located(e, func(m *member) bool { _, offered := m.offer(name); return offered }))
	}
	for id, p := range current.Processes {
		e := Entry{Name: id, Kind: "process", Version: p.Version, Namespace: project.Namespace(id), Path: soapPath(id),
			Operations: []string{"Run", "Start", "Status"}, Domains: append([]string{project.Centre}, current.Placement.Processes[id]...)}
		if len(engine.Catches(p.Process, model.MessageTrigger)) > 0 {
			e.Operations = append(e.Operations, "Send")
		}
		entries = append(entries, c.located(e, func(*member) bool { return true }))
	}
	for path, endpoint := range current.Endpoints {
		e := Entry{Name: endpoint.Part.Name, Kind: "endpoint", Version: endpoint.Version, Namespace: endpoint.Part.Contract.Namespace, Path: path}
		for name := range endpoint.Part.Operations {
			e.Operations = append(e.Operations, name)
		}
		slices.Sort(e.Operations)
		entries = append(entries, c.located(e, func(*member) bool { return false }))
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
	return slices.DeleteFunc(entries, func(e Entry) bool { return !query.selects(e) }), nil
}

func (c *Centre) located(e Entry, offers func(*member) bool) Entry {
	if e.Domains == nil {
		e.Domains = []string{project.Centre}
	}
	if project.Domains(e.Domains).Include(project.Centre) {
		e.Servers = []string{project.Centre}
	}
	for _, m := range c.members() {
		if m.live() && project.Domains(e.Domains).Include(m.ID) && offers(m) {
			e.Servers = append(e.Servers, m.ID)
		}
	}
	return e
}

func soapPath(name string) string { return "/soap/" + url.PathEscape(name) }

// Contract returns a service's WSDL. That of an HTTP, SQL or command service is generated.
func (c *Centre) Contract(name string) (*wsdl.Contract, error) {
	service := c.Catalog.Current().Services[name].Part
	if service == nil {
		return nil, errkind.Errorf(engine.ErrNotFound, "there is no service %q; castile registry lists them", name)
	}
	if contract, _ := service.WSDL(); contract != nil {
		return contract, nil
	}
	return service.GeneratedContract()
}
