// Package people joins the engine to an organisation: it turns steps into work items and incidents into notices.
package people

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"castile/engine"
	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/store"
	"castile/people/notify"
	"castile/people/org"
	"castile/people/worklist"
	"castile/project"
)

// A Catalog holds what is deployed. It does no I/O for a version that is current, or that an instance in memory runs on.
type Catalog interface {
	Deployed() map[string]engine.Deployed
	Definition(version int64) (*model.Definition, error)
	Files(ctx context.Context, version int64) (project.Bundle, error)
}

// Config is what an Office works with.
type Config struct {
	Catalog  Catalog
	Worklist *worklist.Worklist
	Notifier *notify.Notifier
	Log      *slog.Logger
	// Changed, unless nil, is called after items have opened or closed. It must not block.
	Changed func()
}

// An Office is the engine's Recorder for all that concerns people.
type Office struct {
	Config
	versions sync.Map // map[string]*project.People, by version
	pending  chan struct{}
}

// New returns an Office. Its Run must be running for tied items to reach worklists that nobody is reading.
func New(config Config) *Office { return &Office{Config: config, pending: make(chan struct{}, 1)} }

// Starters returns the roles of which a process asks one of those who start it, by id if the organisation has them.
func (o *Office) Starters(process string) ([]string, error) {
	rules, err := o.current(process)
	roles := slices.Clone(rules.Start)
	for i, name := range roles {
		if id, ok := o.Worklist.Chart().Role(name); ok {
			roles[i] = id
		}
	}
	return roles, err
}

var noRules = &project.People{}

// current returns the rules of a process's current version. It has none if it is not deployed.
func (o *Office) current(process string) (*project.People, error) {
	deployed, ok := o.Catalog.Deployed()[process]
	if !ok {
		return noRules, nil
	}
	processes, err := o.version(deployed.Version)
	if err != nil {
		return noRules, err
	}
	return processes[process], nil
}

func (o *Office) version(number int64) (map[string]*project.People, error) {
	if processes, ok := o.versions.Load(number); ok {
		return processes.(map[string]*project.People), nil
	}
	definition, err := o.Catalog.Definition(number)
	if err != nil {
		return nil, err
	}
	bundle, err := o.Catalog.Files(context.Background(), number)
	if err != nil {
		return nil, err
	}
	processes := (&project.Project{Definition: definition, Bundle: bundle}).People()
	o.versions.Store(number, processes)
	return processes, nil
}

// A record gathers the writes of one step.
type record struct {
	*engine.Step
	office    *Office
	processes map[string]*project.People
	writes    []func(*store.Batch)
	doneBy    string
	listed    bool // it opens or closes an item
}

// Record implements engine.Recorder.
func (o *Office) Record(s *engine.Step) (write func(*store.Batch), done func()) {
	r := record{Step: s, office: o}
	var err error
	if r.processes, err = o.version(s.Instance.Version); err != nil {
		o.Log.Error("a process's performers cannot be read, so its tasks go to the operators", "instance", s.Instance.ID, "error", err)
	}
	if i := slices.IndexFunc(s.Events, func(e step.Event) bool { return e.Kind == step.WorkCompleted }); i >= 0 {
		r.doneBy = s.Events[i].By
	}
	r.rememberDoers()
	for _, effect := range s.Effects {
		switch effect := effect.(type) {
		case step.OpenWork:
			r.open(effect.Work.Number)
		case step.CloseWork:
			r.close(effect.Work)
		case step.OpenIncident:
			r.tell(effect.Incident)
		}
	}
	if len(r.writes) == 0 {
		return nil, nil
	}
	if r.listed {
		done = o.wake
	}
	writes := r.writes
	return func(b *store.Batch) {
		for _, write := range writes {
			write(b)
		}
	}, done
}

// close removes an item. A step that completes one closes that one first.
func (r *record) close(number int) {
	item, doneBy := store.Item{Instance: r.Instance.ID, Number: number}, r.doneBy
	r.doneBy, r.listed = "", true
	r.writes = append(r.writes, func(b *store.Batch) {
		b.RemoveWorkItem(item)
		b.EndCustody(item, doneBy)
	})
}

func stepName(process, activity string) string { return process + "/" + activity }

func (r *record) humanStep(process, node string) *project.HumanStep {
	if rules := r.processes[process]; rules != nil && rules.Steps[node] != nil {
		return rules.Steps[node]
	}
	return &project.HumanStep{Activity: node, Show: []string{}}
}

func (r *record) rememberDoers() {
	instance := r.Instance.ID
	if r.Instance.State.Ended() {
		for _, rules := range r.processes {
			if rules.Tied {
				r.writes = append(r.writes, func(b *store.Batch) { b.ForgetDoers(instance) })
				break
			}
		}
		return
	}
	for i := range r.Events {
		event := &r.Events[i]
		if event.Kind != step.WorkCompleted {
			continue
		}
		if human := r.humanStep(event.Process, event.Activity); human.Remembered {
			doer := store.Doer{Item: store.Item{Instance: instance}, Step: stepName(event.Process, human.Activity), Person: event.By, At: r.At}
			r.writes = append(r.writes, func(b *store.Batch) { b.AddDoer(doer) })
		}
	}
}

// tell queues a notice for the administrators of the instance's process, and of the subflow that the incident is in.
func (r *record) tell(incident step.Incident) {
	var all project.Administrators
	for _, process := range []string{r.Instance.Process, incident.Process} {
		rules, err := r.office.current(process)
		if err != nil {
			r.office.Log.Error("a process's administrators cannot be read", "process", process, "error", err)
		}
		named := rules.Administrators
		all.Roles, all.Users, all.Addresses = append(all.Roles, named.Roles...), append(all.Users, named.Users...), append(all.Addresses, named.Addresses...)
	}
	for _, recipient := range r.office.Notifier.Recipients(all) {
		notice := store.Notice{Recipient: recipient, Item: store.Item{Instance: r.Instance.ID, Number: incident.Number},
			Kind: incident.Kind, Process: incident.Process, Activity: incident.Activity, OpenedAt: r.At}
		r.writes = append(r.writes, func(b *store.Batch) { b.AddNotice(notice) })
	}
}

func (o *Office) wake() {
	select {
	case o.pending <- struct{}{}:
	default:
	}
}

// sweepEvery bounds how long an item stays pending after the engine that opened it has died.
const sweepEvery = time.Second

// Run looks up the ties of new items, and the performers of those that had none, until ctx ends.
func (o *Office) Run(ctx context.Context) {
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	var staffedBy *org.Chart
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.pending:
		case <-sweep.C:
		}
		err := o.Worklist.Tie(ctx)
		if chart := o.Worklist.Chart(); err == nil && chart != staffedBy {
			if err = o.Worklist.Restaff(ctx); err == nil {
				staffedBy = chart
			}
		}
		if err != nil && ctx.Err() == nil {
			o.Log.Warn("some tasks are not yet in their worklists; trying again", "error", err)
		}
		if o.Changed != nil {
			o.Changed()
		}
	}
}
