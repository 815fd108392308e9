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
		if quiet.lasted(time.Now(), s.journal.finished.Load(), s.Load() > 0 || s.hasUnreported(ctx)) {
			status := s.status()
			status.Quiet = true
			_ = s.Bus.Signal(s.write(status)) // there is another after the next spell
		}
	}
}

func (s *Server) keep(ctx context.Context, kind string, v any) error {
	body, err := wire.Marshal(v)
	if err != nil {
		return err
	}
	return s.Store.Replace(ctx, kind, "", body)
}

// A spell is a time in which the centre has been heard without a break, and nothing else has happened.
type spell struct {
	began, briefed time.Time
	finished       int64
}

// lasted notes a briefing, and reports whether it completes a domain.QuietSpell, which begins the next.
func (q *spell) lasted(now time.Time, finished int64, busy bool) bool {
	broken := busy || finished != q.finished || now.Sub(q.briefed) > 3*domain.Heartbeat
	complete := !broken && now.Sub(q.began) >= domain.QuietSpell
	if q.briefed, q.finished = now, finished; broken || complete {
		q.began = now
	}
	return complete
}
