package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"castile/engine/step"
	"castile/internal/errkind"
	"castile/internal/store"
	"castile/internal/wire"
)

const (
	forwardTopic = "forwards"
	answerTopic  = "answers"
	forwardPage  = 1000
)

// A request is what one engine asks of the holder of a partition, through the database that they share.
// It has one command for Instance, or a Start, or addresses to Sort. Carrying it out twice does no harm.
type request struct {
	Instance     string
	Settle       *step.Settle
	Deliver      *step.Deliver
	CompleteWork *step.CompleteWork
	Resolve      *step.Resolve
	Terminate    *step.Terminate
	Consume      string // the message that a Deliver uses up

	Start  *step.Start
	Origin store.Instance // of a Start, with a RequestKey

	Sort []store.Address
}

func (r *request) command() step.Command {
	switch {
	case r.Settle != nil:
		return *r.Settle
	case r.Deliver != nil:
		return *r.Deliver
	case r.CompleteWork != nil:
		return *r.CompleteWork
	case r.Resolve != nil:
		return *r.Resolve
	case r.Terminate != nil:
		return *r.Terminate
	}
	return nil
}

func (r *request) consume(batch *store.Batch) {
	if r.Consume != "" {
		batch.ConsumeMessage(r.Consume)
	}
}

// An answer is a request's error, if it had one.
type answer struct {
	Rejection             *step.Rejection
	Error                 string
	NotFound, Unavailable bool
}

func answerOf(err error) []byte {
	var a answer
	if err != nil {
		a.Rejection, _ = errors.AsType[*step.Rejection](err)
		a.Error, a.NotFound, a.Unavailable = err.Error(), errors.Is(err, ErrNotFound), errors.Is(err, ErrUnavailable)
	}
	encoded, _ := wire.Marshal(a) // it holds nothing that JSON cannot
	return encoded
}

func errorOf(encoded []byte) error {
	var a answer
	switch err := wire.Unmarshal(encoded, &a); {
	case err != nil || a.Error == "":
		return err
	case a.Rejection != nil:
		return a.Rejection
	case a.NotFound:
		return errkind.Errorf(ErrNotFound, "%s", a.Error)
	case a.Unavailable:
		return errkind.Errorf(ErrUnavailable, "%s", a.Error)
	}
	return errors.New(a.Error)
}

type forwarding struct {
	waiting sync.Map      // chan []byte by the id of a forward
	taken   chan struct{} // this engine has opened more partitions
}

// send carries out a command on whichever engine holds its instance.
func (e *Engine) send(ctx context.Context, r *request) error {
	if err := e.command(ctx, r.Instance, r.command(), r.consume); !isElsewhere(err) {
		return err
	}
	return e.forward(ctx, partitionOf(r.Instance), r)
}

// forward returns when the request has been answered. If it gives up first, the request may still be carried out.
func (e *Engine) forward(ctx context.Context, partition int, r *request) error {
	if err := e.Health(); err != nil {
		return err
	}
	body, err := wire.Marshal(r)
	if err != nil {
		return err
	}
	f := store.Forward{ID: newID(), Requester: e.Store.Writer(), Partition: partition, Consumes: r.Consume != "", Body: body}
	answered := make(chan []byte, 1)
	e.forwarding.waiting.Store(f.ID, answered)
	defer e.forwarding.waiting.Delete(f.ID)
	commit := e.committer.Submit(func(batch *store.Batch) { batch.AddForward(f) })
	select {
	case <-commit.Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := commit.Wait(); err != nil {
		return err
	}
	e.Store.Announce(ctx, forwardTopic)
	select {
	case encoded := <-answered:
		return errorOf(encoded)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-e.accepting.Done():
		return fmt.Errorf("%w: this engine stopped before another had answered", ErrUnconfirmed)
	}
}

func (e *Engine) collectAnswers(ctx context.Context) (more bool, err error) {
	answers, err := e.Store.Answers(ctx)
	if err != nil || len(answers) == 0 {
		return false, err
	}
	for _, a := range answers {
		if waiter, ok := e.forwarding.waiting.LoadAndDelete(a.ID); ok {
			waiter.(chan []byte) <- a.Body
		}
	}
	return false, e.committer.Submit(func(batch *store.Batch) {
		for _, a := range answers {
			batch.RemoveAnswer(a.ID)
		}
	}).Wait()
}

func (e *Engine) serveForwards(ctx context.Context) (more bool, err error) {
	forwards, err := e.Store.Forwards(ctx, e.residents.served(), forwardPage)
	if err != nil || len(forwards) == 0 {
		return false, err
	}
	defer e.Store.Announce(context.WithoutCancel(ctx), answerTopic)
	return len(forwards) == forwardPage, each(forwards, func(f store.Forward) error {
		answered, err := e.serveForward(context.WithoutCancel(ctx), f)
		forNextHolder := isElsewhere(err)
		if answered || forNextHolder {
			return nil
		}
		return e.committer.Submit(func(batch *store.Batch) { batch.Answer(f, answerOf(err)) }).Wait()
	})
}

// serveForward answers a command that succeeds in the command's own transaction.
func (e *Engine) serveForward(ctx context.Context, f store.Forward) (answered bool, err error) {
	var r request
	if err := wire.Unmarshal(f.Body, &r); err != nil {
		return false, err
	}
	switch {
	case r.Sort != nil:
		e.post.check(r.Sort...)
	case r.Start != nil:
		_, err = e.startOnceHere(ctx, r.Origin, *r.Start)
	default:
		err = e.command(ctx, r.Instance, r.command(), func(batch *store.Batch) {
			r.consume(batch)
			batch.Answer(f, answerOf(nil))
		})
		answered = err == nil
	}
	return answered, err
}
