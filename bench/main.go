// Command bench runs the order5 workload on Castile and on its peers, one after another on one PostgreSQL,
// and prints each one's throughput beside DBOS's. docs/performance.md has the method.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"
)

func main() {
	log.SetFlags(0)
	peer := flag.String("peer", "", "serve the workflow as this peer, dbos or none, instead of measuring")
	listen := flag.String("listen", "", "with -peer, the address")
	database := flag.String("db", "", "with -peer dbos, the database")
	only := flag.String("only", "", "measure only the contenders that match this pattern")
	rounds := flag.Int("rounds", 3, "how often to measure each contender; the median counts")
	var l load
	flag.IntVar(&l.callers, "callers", 64, "concurrent callers")
	flag.DurationVar(&l.warmUp, "warm-up", 2*time.Second, "how long to run before measuring")
	flag.DurationVar(&l.duration, "duration", 8*time.Second, "how long to measure")
	flag.Parse()

	if *peer != "" {
		log.Fatal(servePeer(*peer, *listen, *database, os.Getenv("ERP_URL")))
	}
	pattern, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	chosen := slices.DeleteFunc(contenders(), func(c contender) bool { return !pattern.MatchString(c.name) })
	results := make([][]result, len(chosen))
	// Rounds interleave the contenders, so that a slow spell of the machine falls on all of them.
	for round := range *rounds {
		for i, c := range chosen {
			r, err := c.measure(l)
			if err != nil {
				log.Fatalf("%s: %v", c.name, err)
			}
			log.Printf("round %d: %s: %.0f/s", round+1, c.name, r.perSecond)
			results[i] = append(results[i], r)
		}
	}
	report(chosen, results)
}

func report(chosen []contender, results [][]result) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "order5\tinstances/s\tmedian\t99th percentile\tagainst %s\n", chosen[0].name)
	var baseline float64
	for i, rounds := range results {
		slices.SortFunc(rounds, func(a, b result) int { return cmp.Compare(a.perSecond, b.perSecond) })
		r := rounds[len(rounds)/2]
		baseline = cmp.Or(baseline, r.perSecond)
		fmt.Fprintf(table, "%s\t%.0f\t%.1f ms\t%.1f ms\t%.2fx\n", chosen[i].name, r.perSecond,
			r.median.Seconds()*1000, r.slowest.Seconds()*1000, r.perSecond/baseline)
	}
	_ = table.Flush()
}
