// Replication measures data nodes on PostgreSQL: a snapshot beside PostgreSQL's own logical replication,
// stale reads of a replica beside reads on demand, and the lag under steady supplies.
//
// This process is the centre, with the broker and the subscribing node. It starts itself again as the owner.
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"castile/datalayer"
	"castile/datalayer/datatest"
	"castile/datalayer/schema"
	"castile/internal/bus"
	"castile/internal/gcpace"
)

// A record's instance, two numbers and text make 200 bytes.
const (
	declaration = "{owner: D1, fields: {n: integer, state: integer, text: string}, readers: {D0: '*'}}"
	textBytes   = 200 - 12 - 8 - 8
)

var (
	records  = flag.Int("records", 1_000_000, "records to replicate")
	rate     = flag.Int("rate", 1000, "supplies a second, while lag is measured")
	duration = flag.Duration("duration", 10*time.Second, "for how long lag is measured")
	asOwner  = flag.String("owner", "", "run as the owner, on this database; the benchmark does so itself")

	warnings = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
)

func main() {
	flag.Parse()
	gcpace.Start()
	dir := must(os.MkdirTemp("", "castile-replication-"))
	defer os.RemoveAll(dir)
	if *asOwner != "" {
		runOwner(context.Background(), dir)
	} else {
		run(context.Background(), dir)
	}
}

// check panics, so that what was started is stopped.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

type benchmark struct {
	postgres        *postgres
	source, replica *sql.DB
	node            *datalayer.Node
	owner           *owner
}

func run(ctx context.Context, dir string) {
	b := &benchmark{postgres: startPostgres()}
	defer b.postgres.stop()
	b.source, b.replica = b.postgres.create("source"), b.postgres.create("replica")

	centre := must(datatest.Centre(ctx, dir, warnings))
	defer centre.Close()
	b.node = openNode(ctx, "D0", b.postgres.url("replica"), centre)
	defer b.node.Close()
	check(b.node.Organise(ctx, schema.Organisation{"D0": {Address: bus.Centre}, "D1": {Parent: "D0", Address: "owner"}}))
	d := &schema.Declaration{ID: "items"}
	check(yaml.Unmarshal([]byte(declaration), d))
	check(b.node.Define(ctx, d))
	b.owner = startOwner(b.postgres.url("source"), must(centre.Admit(ctx, "owner")))
	defer b.owner.stop()

	b.fill()
	logical := b.replicateLogically()
	onDemand := b.reads(ctx, 0)
	d.Subscriptions = map[string]schema.Subscription{"D0": {}}
	ours := b.replicate(ctx, d)
	stale, fresh := b.reads(ctx, time.Minute), b.reads(ctx, 0)
	lags, achieved := b.lag()
	memory := [2]int{peakMegabytes(b.owner.process.Process.Pid), peakMegabytes(os.Getpid())}
	verdict := must(b.node.Verify(ctx, "items"))

	perSecond := func(d time.Duration) float64 { return float64(*records) / d.Seconds() }
	fmt.Printf("%d records of 200 bytes\n", *records)
	fmt.Printf("  logical replication  %8.0f a second\n", perSecond(logical))
	fmt.Printf("  castile              %8.0f a second, %.2f of that (target 0.50)\n", perSecond(ours), logical.Seconds()/ours.Seconds())
	fmt.Printf("  peak memory          owner %d MB, subscriber with the broker %d MB (target 200)\n", memory[0], memory[1])
	const reads = "  among %7d: on demand %v, fresh from the replica %v, stale %v: %.1fx\n"
	fmt.Println("median read of one record (target 5x)")
	fmt.Printf(reads, *records, onDemand.scattered, fresh.scattered, stale.scattered, float64(onDemand.scattered)/float64(stale.scattered))
	fmt.Printf(reads, fewRecords, onDemand.repeated, fresh.repeated, stale.repeated, float64(onDemand.repeated)/float64(stale.repeated))
	fmt.Printf("lag at %.0f supplies a second\n  median %v, 99th percentile %v, most %v\n", achieved, percentile(lags, 50), percentile(lags, 99), percentile(lags, 100))
	if !verdict.Sound() || verdict.Records < int64(*records) {
		log.Panicf("the replica differs from its owner: %+v", verdict)
	}
	fmt.Printf("all %d records of the replica equal the owner's\n", verdict.Records)
}

func openNode(ctx context.Context, name, database string, end *datatest.End) *datalayer.Node {
	network := datalayer.NewNetwork(end)
	end.Start()
	return must(datalayer.Open(ctx, datalayer.Config{Name: name, Database: database, Network: network, Log: warnings}))
}

func peakMegabytes(pid int) int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))) * 1024 / 1e6
}
