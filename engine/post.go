package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"castile/engine/model"
	"castile/engine/step"
	"castile/finding"
	"castile/internal/store"
	"castile/value"
)

// spawnKind addresses the start of an asynchronous subflow, which travels like a message so that it happens exactly once.
const spawnKind = "spawn"

// A Message is a message or signal from outside.
type Message struct {
	Kind         model.TriggerKind
	Name         string
	Key, Payload value.Value
	// ID, if set, makes a repeat harmless: the same user's next message with this name, key and id is dropped.
	ID string
	By string
}

// Publish accepts a message or signal and returns once it is durable. A message is kept until an instance waits for it.
func (e *Engine) Publish(ctx context.Context, m Message) (duplicate bool, err error) {
	if err := e.Health(); err != nil {
		return false, err
	}
	if err := e.checkKnown(ctx, m); err != nil {
		return false, err
	}
	key, simple := value.Text(m.Key)
	if !simple && m.Key != nil {
		return false, &step.Rejection{Cause: step.Invalid, Message: "key: expected a string or a number, found " + value.Describe(m.Key)}
	}
	letter := store.Message{ID: newID(), Address: store.Address{Kind: string(m.Kind), Name: m.Name, Key: key}, Payload: payload(m.Payload)}
	if m.ID != "" {
		letter.ID = value.JSON(value.List{value.String(m.By), value.String(m.Kind), value.String(m.Name), value.String(key), value.String(m.ID)})
	}
	return once(ctx, e, letter.ID, func(ctx context.Context) (bool, error) {
		if m.ID != "" {
			known, err := e.Store.HasMessage(ctx, letter.ID)
			if err != nil {
				return false, e.unreadable(ctx, err)
			}
			if known {
				return true, nil
			}
		}
		letter.ReceivedAt = e.now()
		err := e.committer.Submit(func(batch *store.Batch) { batch.AddMessage(letter) }).Wait()
		e.post.check(letter.Address)
		return false, err
	})
}

// checkKnown refuses a name that nothing could ever wait for, which would otherwise be kept in silence.
func (e *Engine) checkKnown(ctx context.Context, m Message) error {
	var names []string
	for _, deployed := range e.Catalog.Deployed() {
		names = append(names, Catches(deployed.Process, m.Kind)...)
	}
	if slices.Contains(names, m.Name) {
		return nil
	}
	awaited, err := e.Store.IsAwaited(ctx, string(m.Kind), m.Name)
	if err != nil {
		return e.unreadable(ctx, err)
	}
	if !awaited {
		slices.Sort(names)
		return notFound("no process waits for a %s named %q%s", m.Kind, m.Name, finding.Suggest(m.Name, names))
	}
	return nil
}

// Catches returns the names of the messages or signals that a process can start on or wait for.
func Catches(process *model.Process, kind model.TriggerKind) []string {
	var names []string
	for _, node := range process.Nodes {
		if node.Kind == model.Catch && node.Trigger != nil && node.Trigger.Kind == kind && !slices.Contains(names, node.Trigger.Name) {
			names = append(names, node.Trigger.Name)
		}
	}
	return names
}

func payload(v value.Value) []byte {
	if v == nil {
		return []byte{}
	}
	return value.AppendJSON(nil, v)
}

// letters returns what the turn sends to other instances.
func (t *turn) letters() []store.Message {
	var letters []store.Message
	for _, effect := range t.effects {
		var letter store.Message
		switch effect := effect.(type) {
		case step.Publish:
			letter.Address = store.Address{Kind: string(effect.Kind), Name: effect.Name, Key: effect.Key}
			letter.Payload = payload(effect.Payload)
		case step.Spawn:
			letter.Address = store.Address{Kind: spawnKind, Key: t.r.id}
			letter.Payload = spawnPayload(t.r.row, effect.Start)
		default:
			continue
		}
		letter.ID, letter.ReceivedAt = newID(), t.now()
		letters = append(letters, letter)
		t.mail = append(t.mail, letter.Address)
	}
	return letters
}

// The post is the set of addresses at which a message and a wait may have met.
type post struct {
	arrived chan struct{}

	mu       sync.Mutex
	unsorted map[store.Address]struct{}
	all      bool // any address may be worth a look
	sorting  bool
}

func newPost() *post {
	return &post{arrived: make(chan struct{}, 1), unsorted: map[store.Address]struct{}{}}
}

func (p *post) check(addresses ...store.Address) {
	if len(addresses) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, address := range addresses {
		p.unsorted[address.Stored()] = struct{}{}
	}
	nudge(p.arrived)
}

func (p *post) rescan() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = true
	nudge(p.arrived)
}

// take returns the addresses to look at. The post is not idle until a take returns none.
func (p *post) take() (addresses []store.Address, all bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	addresses, all = slices.Collect(maps.Keys(p.unsorted)), p.all
	p.unsorted, p.all, p.sorting = map[store.Address]struct{}{}, false, all || len(addresses) > 0
	return addresses, all
}

func (p *post) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.sorting && !p.all && len(p.unsorted) == 0
}
