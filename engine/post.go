package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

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
	// MayStart, if set, is asked about each process that begins with the message, and its error refuses it.
	MayStart func(process string) error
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
	starts := e.startsOn(store.Message{Address: store.Address{Kind: string(m.Kind), Name: m.Name}.Stored()})
	for _, s := range starts {
		if m.MayStart != nil {
			if err := m.MayStart(s.start.Process); err != nil {
				return false, err
			}
		}
	}
	if key == "" && m.Kind == model.MessageTrigger && len(starts) == 0 {
		return false, &step.Rejection{Cause: step.Invalid, Message: "key: is required, since no process starts on " + m.Name +
			"; give the correlation key, or the instance's id if the step declares none"}
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	letter := store.Message{ID: newID(), Address: store.Address{Kind: string(m.Kind), Name: m.Name, Key: key}, Payload: payload(m.Payload)}
	if m.ID != "" {
		letter.ID = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{m.By, string(m.Kind), m.Name, key, m.ID})))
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

// A Kept is a message that has not been delivered.
type Kept struct {
	ID         string      `json:"id"`
	Name       string      `json:"name"`
	Key        string      `json:"key"`
	Payload    value.Value `json:"payload,omitzero" required:"false"`
	ReceivedAt time.Time   `json:"receivedAt"`
	SetAside   bool        `json:"setAside" doc:"It could not start its process, and will not be tried again"`
}

// KeptMessages lists the messages that no instance has taken, from after the given id.
func (e *Engine) KeptMessages(ctx context.Context, after string, limit int) ([]Kept, error) {
	rows, err := e.Store.KeptMessages(ctx, after, limit)
	if err != nil {
		return nil, e.unreadable(ctx, err)
	}
	return mapped(rows, func(m store.KeptMessage) Kept {
		return Kept{ID: m.ID, Name: m.Name, Key: m.Key, Payload: payloadOf(m.Message), ReceivedAt: m.ReceivedAt, SetAside: !m.Pending}
	}), nil
}

// DiscardMessage drops a message, unless it has been delivered or is being delivered just now.
func (e *Engine) DiscardMessage(ctx context.Context, id string) error {
	known, err := e.Store.HasMessage(ctx, id)
	if err != nil {
		return e.unreadable(ctx, err)
	}
	if !known {
		return notFound("there is no message %q", id)
	}
	return e.committer.Submit(consuming(store.Message{ID: id})).Wait()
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
			letter.Payload = spawnPayload(t.r.row, effect)
		default:
			continue
		}
		letter.ID, letter.ReceivedAt = newID(), t.now()
		letters = append(letters, letter)
		t.mail = append(t.mail, letter.Address)
	}
	return letters
}
