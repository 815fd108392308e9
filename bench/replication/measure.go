package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strings"
	"time"

	"castile/datalayer"
	"castile/datalayer/schema"
)

func number(db *sql.DB, query string) (n int) {
	check(db.QueryRow(query).Scan(&n))
	return n
}

func instance(i int) string { return fmt.Sprintf("%012d", i) }

// fill writes the owner's table directly, as so many supplies would have left it.
func (b *benchmark) fill() {
	fmt.Fprintln(os.Stderr, "filling the owner's table")
	must(b.source.Exec(`INSERT INTO data_items (version, instance, n, state, text)
		SELECT i, lpad(i::text, 12, '0'), i, i % 2, left(repeat(md5(i::text), 6), $2) FROM generate_series(1, $1::bigint) AS i`, *records, textBytes))
	must(b.source.Exec(`UPDATE castile_owned SET head = $1`, *records))
	must(b.source.Exec(`VACUUM ANALYZE data_items`))
}

// timed draws a progress bar from start until progress reports the end.
func (b *benchmark) timed(name string, start func(), progress func() (done int, ended bool)) time.Duration {
	must(b.source.Exec(`CHECKPOINT`))
	began := time.Now()
	start()
	for ; ; time.Sleep(50 * time.Millisecond) {
		done, ended := progress()
		const width = 40
		fmt.Fprintf(os.Stderr, "\r%-20s [%-*s] %d", name, width, strings.Repeat("#", width*done / *records), done)
		if ended {
			fmt.Fprintln(os.Stderr)
			return time.Since(began)
		}
	}
}

// replicateLogically copies into a table with the replica's columns and indexes.
func (b *benchmark) replicateLogically() time.Duration {
	target := b.postgres.create("logical")
	must(target.Exec(`CREATE TABLE data_items (version BIGINT UNIQUE, instance TEXT COLLATE "C" PRIMARY KEY, n BIGINT, state BIGINT, text TEXT, document TEXT)`))
	must(b.source.Exec(`CREATE PUBLICATION items FOR TABLE data_items`))
	must(b.source.Exec(`SELECT pg_create_logical_replication_slot('items', 'pgoutput')`))
	took := b.timed("logical replication", func() {
		must(target.Exec(fmt.Sprintf(`CREATE SUBSCRIPTION items CONNECTION '%s' PUBLICATION items WITH (create_slot = false)`, b.postgres.url("source"))))
	}, func() (int, bool) {
		if number(target, `SELECT count(*) FROM pg_subscription_rel WHERE srsubstate IN ('f', 's', 'r')`) == 1 {
			return *records, true
		}
		return number(target, `SELECT coalesce(max(tuples_processed), 0) FROM pg_stat_progress_copy WHERE datname = 'logical'`), false
	})
	if copied := number(target, `SELECT count(*) FROM data_items`); copied != *records {
		log.Panicf("logical replication copied %d records", copied)
	}
	must(target.Exec(`DROP SUBSCRIPTION items`))
	must(target.Exec(`DROP TABLE data_items`))
	must(b.source.Exec(`DROP PUBLICATION items`))
	return took
}

func (b *benchmark) reached() int { return number(b.replica, `SELECT reached FROM castile_replicas`) }

func (b *benchmark) replicate(ctx context.Context, subscribed *schema.Declaration) time.Duration {
	return b.timed("castile", func() { check(b.node.Define(ctx, subscribed)) }, func() (int, bool) {
		done := b.reached()
		return done, done == *records
	})
}

// readTimes are medians for one record: any of all, so that a read is seldom repeated, and any of a few.
type readTimes struct{ scattered, repeated time.Duration }

const fewRecords = 100

func (b *benchmark) reads(ctx context.Context, maxAge time.Duration) readTimes {
	return readTimes{b.read(ctx, maxAge, *records), b.read(ctx, maxAge, min(fewRecords, *records))}
}

func (b *benchmark) read(ctx context.Context, maxAge time.Duration, among int) time.Duration {
	times := make([]time.Duration, 2000)
	for i := range times {
		r := datalayer.Request{Query: schema.Query{Data: schema.Names{"items"}, Own: true, MaxAge: maxAge}, Instance: instance(1 + rand.IntN(among))}
		began := time.Now()
		result := must(b.node.Receive(ctx, r))
		if times[i] = time.Since(began); len(result.Records) != 1 || maxAge > 0 && len(result.Replicas) != 1 {
			log.Panicf("a read gave %+v", result)
		}
	}
	return percentile(times, 50)
}

// lag returns, for each supply, the time from its acknowledgement until it was seen in the replica.
func (b *benchmark) lag() (lags []time.Duration, perSecond float64) {
	type sighting struct {
		reached int
		at      time.Time
	}
	count := int(float64(*rate) * duration.Seconds())
	b.owner.supply(count)
	var seen []sighting
	for reached := 0; reached < *records+count; time.Sleep(2 * time.Millisecond) {
		reached = b.reached()
		seen = append(seen, sighting{reached, time.Now()})
	}
	acks := b.owner.acknowledgements()
	for _, a := range acks {
		first := sort.Search(len(seen), func(i int) bool { return int64(seen[i].reached) >= a.Version })
		lags = append(lags, max(seen[first].at.Sub(a.At), 0))
	}
	return lags, float64(count) / acks[count-1].At.Sub(acks[0].At).Seconds()
}

func percentile(times []time.Duration, p int) time.Duration {
	slices.Sort(times)
	return times[(len(times)-1)*p/100].Round(100 * time.Nanosecond)
}
