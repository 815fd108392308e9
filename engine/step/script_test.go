package step_test

import (
	"cmp"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/sketch"
	"castile/task"
	"castile/value"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestScripts runs testdata/*.txtar. An archive holds a sketch for each version, then a script.
// There, a line that begins with > is a command, and the lines up to the next blank or comment are its output.
//
//	limits steps=N depth=N width=N tokens=N       for the next instance
//	start PROCESS [event=ID] [INPUT]              a new instance; with an event, INPUT is its payload
//	send OP                                       mark an attempt as sending; OP:2 is the second open one
//	dispatch OP                                   hand it to a task server instead
//	reply OP [REPLY]     fault OP NAME [DETAIL]   each of these sends first, if need be
//	unsent OP [after=D]  refused OP   lapsed OP   in-doubt OP
//	do ACTIVITY [DATA]   choose ACTIVITY EXIT...  deliver NAME [PAYLOAD]
//	retry [adopt=N] [DATA]   complete [RESULT]   fail [EXCEPTION]      the oldest incident
//	wait DURATION        crash   terminate   data
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			last := len(archive.Files) - 1
			s := &session{t: t}
			for _, file := range archive.Files[:last] {
				s.defs = append(s.defs, compileLeniently(t, string(file.Data)))
			}
			want := string(archive.Files[last].Data)
			got := s.runScript(want)
			if *update {
				archive.Files[last].Data = []byte(got)
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := gocmp.Diff(want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

// compileLeniently accepts findings, since a definition with mistakes must run too, and end in incidents.
func compileLeniently(t testing.TB, text string) *model.Definition {
	def, _ := sketch.Check(t, text)
	return def
}

type session struct {
	*world
	t      *testing.T
	defs   versions
	limits step.Limits
	out    transcript
}

func (s *session) runScript(script string) string {
	for line := range strings.Lines(script) {
		if text, isCommand := strings.CutPrefix(line, "> "); isCommand {
			s.out.print("%s", strings.TrimSpace(line))
			s.run(parseLine(s.t, text))
		} else if line == "\n" || line[0] == '#' {
			s.out.print("%s", strings.TrimSpace(line))
		}
	}
	return s.out.String()
}

// A line is a command's words, then its JSON.
type line struct {
	verb  string
	words []string
	json  value.Value
}

func parseLine(t *testing.T, text string) (l line) {
	if i := strings.IndexAny(text, `{["`); i >= 0 {
		var err error
		if l.json, err = value.ParseJSON([]byte(text[i:])); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		text = text[:i]
	}
	words := strings.Fields(text)
	l.verb, l.words = words[0], words[1:]
	return l
}

func (l line) object() *value.Object {
	object, _ := l.json.(*value.Object)
	return object
}

func (l line) option(key string) string {
	for _, word := range l.words {
		if text, ok := strings.CutPrefix(word, key+"="); ok {
			return text
		}
	}
	return ""
}

func (l line) number(key string) int {
	n, _ := strconv.Atoi(l.option(key))
	return n
}

func (s *session) run(l line) {
	switch l.verb {
	case "limits":
		s.limits = step.Limits{Steps: l.number("steps"), Depth: l.number("depth"), Width: l.number("width"), Tokens: l.number("tokens")}
		return
	case "data":
		s.out.print("%s", value.JSON(s.state.Data()))
		return
	case "start":
		s.world, s.limits = newWorld(s.t, s.defs, s.limits), step.Limits{}
	}
	result, err := s.apply(s.command(l))
	if rejection, ok := errors.AsType[*step.Rejection](err); ok {
		s.out.print("rejected as %s: %v", []string{"invalid", "gone", "too early"}[rejection.Cause], err)
		return
	} else if err != nil {
		s.out.print("error: %v", err)
		return
	}
	s.out.result(s.state.Process(), result)
	s.out.standing(s.world)
}

func (s *session) command(l line) step.Command {
	switch l.verb {
	case "start":
		if event := l.option("event"); event != "" {
			return step.Start{Process: l.words[0], Event: event, Payload: l.json}
		}
		return step.Start{Process: l.words[0], Input: l.object()}
	case "send":
		return s.sending(pick[step.QueueCall](s, l).Call)
	case "dispatch":
		return dispatching(pick[step.QueueCall](s, l).Call)
	case "reply", "fault", "unsent", "refused", "lapsed", "in-doubt":
		return s.settle(l)
	case "do", "choose":
		return step.CompleteWork{Work: pick[step.OpenWork](s, l).Work.Number, Data: l.object(), Choose: l.words[1:]}
	case "deliver":
		return step.Deliver{Wait: pick[step.OpenWait](s, l).Wait, Payload: l.json}
	case "retry":
		return step.Resolve{Incident: s.oldestIncident(), Action: step.Retry, Data: l.object(), Adopt: int64(l.number("adopt"))}
	case "complete":
		return step.Resolve{Incident: s.oldestIncident(), Action: step.Complete, Result: l.json}
	case "fail":
		return step.Resolve{Incident: s.oldestIncident(), Action: step.Fail, Exception: strings.Join(l.words, "")}
	case "wait":
		s.now = s.now.Add(s.duration(l.words[0]))
		return step.Wake{}
	case "crash":
		return step.Recover{}
	case "terminate":
		return step.Terminate{}
	}
	s.t.Fatalf("unknown command %q", l.verb)
	return nil
}

func (s *session) duration(text string) time.Duration {
	d, err := time.ParseDuration(cmp.Or(text, "0s"))
	if err != nil {
		s.t.Fatal(err)
	}
	return d
}

func (s *session) oldestIncident() int {
	if open := s.state.Incidents(); len(open) > 0 {
		return open[0].Number
	}
	return 0
}

func (s *session) settle(l line) step.Settle {
	call := pick[step.QueueCall](s, l).Call
	if !s.isSent(call) {
		if _, err := s.apply(s.sending(call)); err != nil {
			s.t.Fatal(err)
		}
	}
	outcome := task.Outcome{Kind: task.Kind(l.verb), Message: "trouble", RetryAfter: s.duration(l.option("after"))}
	switch l.verb {
	case "reply":
		outcome = task.Outcome{Kind: task.Replied, Reply: l.json}
	case "fault":
		fault := &task.Fault{Names: []string{l.words[1], "Server"}, Code: "soap:Server", Message: "it failed", Detail: l.json}
		outcome = task.Outcome{Kind: task.Faulted, Fault: fault}
	}
	return step.Settle{Call: call.ID, Attempt: call.Attempt, Outcome: outcome}
}

// pick finds the open effect that the line's first word names.
func pick[E step.Effect](s *session, l line) (found E) {
	name, nth, _ := strings.Cut(l.words[0], ":")
	seen := 0
	for _, effect := range s.open {
		if candidate, ok := effect.(E); ok && subject(effect) == name {
			if seen++; strconv.Itoa(seen) == cmp.Or(nth, "1") {
				return candidate
			}
		}
	}
	s.t.Fatalf("%s%s %s: nothing of that name is open", s.out.String(), l.verb, l.words[0])
	return found
}

func subject(effect step.Effect) string {
	switch effect := effect.(type) {
	case step.QueueCall:
		return effect.Call.Operation
	case step.OpenWait:
		return effect.Name
	case step.OpenWork:
		return effect.Work.Activity
	}
	return effect.(step.OpenIncident).Incident.Activity
}
