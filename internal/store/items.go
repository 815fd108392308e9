package store

import (
	"context"
	"strconv"
	"time"
)

// An Item names an incident, a piece of work or a wait within its instance.
type Item struct {
	Instance string
	Number   int
}

// An Incident is an open incident. Closed ones live on in their instance's history.
type Incident struct {
	Item
	Kind, Process, Activity, Message, Call string
	NotBefore, OpenedAt                    time.Time
}

const incidentColumns = `instance, number, kind, process, activity, message, call_id, not_before, opened_at`

var (
	openIncident  = newBulk(9, `INSERT INTO incidents (`+incidentColumns+`) VALUES ?`)
	closeIncident = newBulk(2, `DELETE FROM incidents WHERE (instance, number) IN (?)`)
)

// OpenIncident lists an incident.
func (b *Batch) OpenIncident(i Incident) {
	b.add(openIncident, i.Instance, i.Number, i.Kind, i.Process, i.Activity, text(i.Message), i.Call, micros(i.NotBefore), micros(i.OpenedAt))
}

// CloseIncident takes an incident off the list.
func (b *Batch) CloseIncident(i Item) { b.add(closeIncident, i.Instance, i.Number) }

// ItemFilter selects a page of incidents, oldest instance first. An empty field selects all.
type ItemFilter struct {
	Instance, Process, Activity string
	Kind                        string
	After                       Item // the last of the page before
	Limit                       int
}

// Incidents lists open incidents.
func (s *Store) Incidents(ctx context.Context, want ItemFilter) ([]Incident, error) {
	var f filter
	f.match("instance", want.Instance)
	f.match("process", want.Process)
	f.match("activity", want.Activity)
	f.match("kind", want.Kind)
	f.require("(instance, number) > (?, ?)", text(want.After.Instance), want.After.Number)
	return query(ctx, s, func(i *Incident) []any {
		return []any{&i.Instance, &i.Number, &i.Kind, &i.Process, &i.Activity, &i.Message, &i.Call, timeColumn{&i.NotBefore}, timeColumn{&i.OpenedAt}}
	}, `SELECT `+incidentColumns+` FROM incidents`+f.where()+` ORDER BY instance, number LIMIT `+strconv.Itoa(want.Limit), f.args...)
}

// CountIncidents returns the number of open incidents.
func (s *Store) CountIncidents(ctx context.Context) (int64, error) {
	return queryOne(ctx, s, itself[int64], `SELECT count(*) FROM incidents`)
}
