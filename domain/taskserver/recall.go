package taskserver

import (
	"context"
	"errors"

	"castile/domain"
	"castile/internal/store"
	"castile/task"
)

const (
	withdrawnNote = "it was withdrawn from its task server"
	lostNote      = "its task server has no such call open: a message was lost between the two"
)

// recall withdraws a call unless it may have left.
func (j *journal) recall(ctx context.Context, r *domain.Recall) error {
	j.intake.Lock()
	defer j.intake.Unlock()
	seen, err := j.store.Remembered(ctx, []string{r.Key()})
	position, known := seen[r.Key()]
	switch {
	case err != nil:
		return err
	case !known && r.Audit:
		return j.commit(j.dismiss(r.Ticket, r.Issued, task.InDoubt, lostNote))
	case !known:
		return j.commit(j.dismiss(r.Ticket, r.Issued, task.Lapsed, withdrawnNote))
	}
	// A job leaves memory only once its record is gone, so the record is read second.
	inMemory := j.job(position)
	row, err := j.store.JournalCall(ctx, position)
	switch gone := errors.Is(err, store.ErrNotFound); {
	case gone && r.Audit:
		return j.commit(j.post(&domain.Result{Ticket: r.Ticket, Outcome: task.Outcome{Kind: task.InDoubt, Message: lostNote}}))
	case gone:
		return nil
	case err != nil || r.Audit || !row.SendBy.IsZero():
		return err
	case inMemory != nil && !j.claim(inMemory):
		return nil
	}
	j.dequeue(row.Service)
	// Waiting for company would hold up the intake, and every other recall.
	return j.finishBy(j.commit, &job{Call: &domain.Call{Ticket: r.Ticket}, position: position}, task.Outcome{Kind: task.Lapsed, Message: withdrawnNote})
}

func (j *journal) job(position int64) *job {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.jobs[position]
}

// claim gives a queued job to either its lane or its recall.
func (j *journal) claim(queued *job) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	first := !queued.claimed
	queued.claimed = true
	queued.withdraw()
	return first
}
