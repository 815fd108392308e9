package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"castile/engine"
	"castile/engine/rehearsal"
	"castile/value"
)

func printAs[T any](asJSON bool, v T, show func(T)) error {
	if asJSON {
		return printJSON(v)
	}
	show(v)
	return nil
}

// oneLine keeps text from a file or a service from moving the terminal's cursor.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// printTable prints a row for each item under a heading whose columns are separated by spaces.
func printTable[T any](heading string, items []T, row func(T) []string) {
	if len(items) == 0 {
		fmt.Println("None.")
		return
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ReplaceAll(heading, " ", "\t"))
	for _, item := range items {
		cells := row(item)
		for i := range cells {
			cells[i] = oneLine(cells[i])
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func printInstance(instance *engine.Instance) {
	for _, run := range instance.Trace {
		fmt.Printf("  %-10s  %s\n", run.State, oneLine(strings.TrimPrefix(run.Process+"/"+run.Activity, "/")))
	}
	for _, incident := range instance.Incidents {
		fmt.Printf("  %-10s  %s: %s\n", incident.Kind, oneLine(incident.Activity), oneLine(incident.Message))
	}
	if instance.Failure != nil {
		fmt.Printf("  %-10s  %s\n", "failure", oneLine(instance.Failure.Message))
	}
	fmt.Printf("Instance %s of %s: %s\n", instance.ID, oneLine(instance.Process), instance.State)
	if instance.Output.Len() > 0 {
		fmt.Println(value.JSON(instance.Output))
	}
}

// describeEvent is the part of a history line that follows its kind.
func describeEvent(e engine.HistoryEntry) string {
	words := []string{e.Name, e.State, string(e.Value), e.Message}
	if e.By != "" {
		words = append(words, "by "+e.By)
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func printNotes(notes []string) {
	for _, note := range notes {
		fmt.Println("note:", oneLine(note))
	}
}

func printCoverage(c rehearsal.Coverage) {
	printNotes(c.Notes)
	var totals []string
	for _, part := range []struct {
		one, many string
		elements  []rehearsal.Element
	}{{"activity", "activities", c.Activities}, {"transition", "transitions", c.Transitions}} {
		missed := rehearsal.Missed(part.elements)
		for _, e := range missed {
			fmt.Println(oneLine(strings.TrimSpace(fmt.Sprintf("%s: never reached: %s %s/%s %s", e.Pos, part.one, e.Process, e.ID, e.Name))))
		}
		totals = append(totals, fmt.Sprintf("%d of %d %s", len(part.elements)-len(missed), len(part.elements), part.many))
	}
	fmt.Printf("%d runs covered %s.\n", c.Runs, strings.Join(totals, " and "))
	for _, state := range slices.Sorted(maps.Keys(c.Ends)) {
		fmt.Printf("  %-10s  %d\n", state, c.Ends[state])
	}
}
