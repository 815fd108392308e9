package taskserver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"castile/domain"
	"castile/internal/bus"
	"castile/internal/wire"
)

func (s *Server) status() *domain.Status {
	status := &domain.Status{Load: s.Load(), Stopping: s.journal.running.Err() != nil, Wanted: s.definitions.missing()}
	stats := s.Tasks.Stats()
	for _, name := range slices.Sorted(maps.Keys(stats)) {
		status.Services = append(status.Services, domain.Offer{Name: name, Paused: domain.Paused(stats[name])})
	}
	return status
}

// beat sends the status: regularly, and at once when the broker is back, a definition is missing or the server stops.
func (s *Server) beat(ctx context.Context) {
	for stopping := s.journal.running.Done(); ctx.Err() == nil; {
		pause := domain.Heartbeat
		if !s.Connected() || s.Bus.Signal(s.write(s.status())) != nil {
			pause /= 20
		}
		select {
		case <-time.After(pause):
		case <-s.definitions.asking:
		case <-stopping:
			stopping = nil
		case <-ctx.Done():
		}
	}
}

func (s *Server) hasUnreported(ctx context.Context) bool {
	const aboveEverySerial = "~"
	found, err := s.Store.HasOutgoing(ctx, bus.Centre, aboveEverySerial)
	return found || err != nil
}

const keptProcesses = "processes"

func (s *Server) followBriefings(ctx context.Context) {
	var processes map[string]int64
	var quiet spell
	for {
		var briefing *domain.Briefing
		select {
		case briefing = <-s.briefings:
		case <-ctx.Done():
			return
		}
		for _, version := range briefing.Versions {
			s.definitions.ready(version)
		}
		var err error
		if processes == nil || !maps.Equal(processes, briefing.Processes) {
			if err = s.keep(ctx, keptProcesses, briefing.Processes); err == nil {
				processes = map[string]int64{}
				maps.Copy(processes, briefing.Processes)
			}
		}
		if err = errors.Join(err, s.journal.prune(ctx, briefing.Horizon)); err != nil && ctx.Err() == nil {
			s.Log.Error("the centre's briefing was not followed", "error", err)
		}
		if now := time.Now(); quiet.turns(now) {
			s.invite(ctx, &quiet, now)
		}
	}
}

// invite ends a spell, and lets the centre ask after the calls that it should have had results for by now.
// A busy server does so too, or a call that the broker lost would wait as long as there was other work.
func (s *Server) invite(ctx context.Context, quiet *spell, now time.Time) {
	oldest, err := s.Store.OldestOpenCall(ctx, now)
	if err != nil || s.Bus.Behind(ctx, bus.Centre) {
		oldest = time.Time{}
	}
	status := s.status()
	if status.Reported = quiet.renew(oldest); !status.Reported.IsZero() {
		_ = s.Bus.Signal(s.write(status)) // there is another after the next spell
	}
}

func (s *Server) keep(ctx context.Context, kind string, v any) error {
	body, err := wire.Marshal(v)
	if err != nil {
		return err
	}
	return s.Store.Replace(ctx, kind, "", body)
}

// A spell is a time in which the centre has been heard without a break.
type spell struct {
	began, briefed time.Time
	// oldest is when the oldest call that was open at its beginning had been issued, or zero if that is not known.
	oldest time.Time
}

// turns notes a briefing, and reports whether a spell begins: after a break, or after a whole domain.QuietSpell.
func (q *spell) turns(now time.Time) bool {
	broken := now.Sub(q.briefed) > 3*domain.Heartbeat
	if q.briefed = now; broken {
		q.oldest = time.Time{}
	} else if now.Sub(q.began) < domain.QuietSpell {
		return false
	}
	q.began = now
	return true
}

// renew takes the oldest of a spell that begins, and returns a time before which no call was open at either end of the last.
func (q *spell) renew(oldest time.Time) time.Time {
	last := q.oldest
	if q.oldest = oldest; oldest.Before(last) {
		return oldest
	}
	return last
}
