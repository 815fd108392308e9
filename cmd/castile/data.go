package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"castile/domain/datahost"
	"castile/gateway/client"
	"castile/gateway/rest"
)

func init() {
	register("data", operating, "Read the departments' data, and look after its replicas.", &dataVerb{})
}

type dataVerb struct {
	Stubs    dataStubs    `cmd:"" default:"withargs" help:"List the data, and where each is held."`
	Query    dataQuery    `cmd:"" help:"Print records as a table, JSON or CSV."`
	Document dataDocument `cmd:"" help:"Fetch a record's document."`
	Upload   dataUpload   `cmd:"" help:"Store a file at its data's owner, and print the ref by which a step supplies it."`
	Lag      dataLag      `cmd:"" help:"Show how far each replica is behind its owner."`
	Verify   dataVerify   `cmd:"" help:"Compare a replica with its owner's records."`
	Repair   dataRepair   `cmd:"" help:"Rebuild a replica from a new snapshot, and verify it."`
}

func (*dataVerb) Help() string {
	return `Examples:
  castile data
  castile data query contracts --where 'finish == 0'
  castile data lag`
}

type dataStubs struct {
	Node string `help:"The data node whose stubs to list. By default the centre's."`
	remote
}

func (*dataStubs) Help() string { return "Examples:\n  castile data\n  castile data stubs --node D1" }

func (c *dataStubs) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"data"}, Query: url.Values{"node": {c.Node}}}, func(stubs rest.Page[rest.DataStub]) {
		printTable("DATA HERE OWNER SERVER DEFINED FIELDS", stubs.Items, func(s rest.DataStub) []string {
			return []string{s.ID, map[bool]string{true: "yes", false: "no"}[s.Here], s.Owner, s.Address, s.DefinedAt, strings.Join(s.Fields, ", ")}
		})
	})
	return err
}

func (r remote) download(ctx context.Context, request client.Request) (io.ReadCloser, error) {
	c, err := r.client()
	if err != nil {
		return nil, err
	}
	body, err := client.Download(ctx, c, request)
	return body, remoteError(err)
}

func cutOff(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the answer was cut off, so what came is not all of it; the server's log has the cause")
	}
	return err
}

type dataDocument struct {
	Ref    string `arg:"" help:"The document's ref, as a step or castile data query --documents received it."`
	Node   string `help:"Fetch it as this data node. By default as its owner, or as your own department."`
	Output string `short:"o" placeholder:"FILE" help:"Save it here once it is whole. By default it is printed."`
	remote
}

func (*dataDocument) Help() string {
	return `Examples:
  castile data query contracts --documents
  castile data document REF -o contract.html`
}

func (c *dataDocument) Run(ctx context.Context) error {
	body, err := c.download(ctx, client.Request{Path: []string{"documents", c.Ref}, Query: url.Values{"node": {c.Node}}})
	if err != nil {
		return err
	}
	defer body.Close()
	if c.Output == "" {
		_, err = io.Copy(os.Stdout, body)
		return cutOff(err)
	}
	part, err := os.CreateTemp(filepath.Dir(c.Output), ".castile-")
	if err != nil {
		return unusable(err)
	}
	defer os.Remove(part.Name())
	_, err = io.Copy(part, body)
	if err = errors.Join(cutOff(err), part.Close()); err != nil {
		return err
	}
	return os.Rename(part.Name(), c.Output)
}

type dataUpload struct {
	Data string `arg:"" help:"The data id."`
	File string `arg:"" type:"existingfile" help:"The file."`
	Type string `placeholder:"MEDIA/TYPE" help:"By default the one that its extension implies."`
	remote
}

func (*dataUpload) Help() string { return "Examples:\n  castile data upload contracts signed.pdf" }

func (c *dataUpload) Run(ctx context.Context) error {
	file, err := os.Open(c.File)
	if err != nil {
		return unusable(err)
	}
	defer file.Close()
	query := url.Values{"name": {filepath.Base(c.File)}, "type": {cmp.Or(c.Type, mime.TypeByExtension(filepath.Ext(c.File)))}}
	request := client.Request{Method: http.MethodPost, Path: []string{"data", c.Data, "files"}, Query: query, Body: file}
	_, err = ask(ctx, c.remote, request, func(f datahost.File) { fmt.Println(f.Ref) })
	return err
}

type dataLag struct{ remote }

func (*dataLag) Help() string { return "Examples:\n  castile data lag\n  castile data lag --json" }

func (c *dataLag) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"replicas"}}, func(lags rest.Page[datahost.Lag]) {
		printTable("NODE DATA OWNER VERSION BEHIND CURRENT STATE", lags.Items, lagRow)
	})
	return err
}

func lagRow(l datahost.Lag) []string {
	behind, current, state := "?", "never", "following"
	if l.Trouble == "" {
		behind = strconv.FormatInt(max(l.Head-l.Reached, 0), 10)
	}
	if !l.CurrentAt.IsZero() {
		current = max(time.Since(l.CurrentAt), 0).Round(100*time.Millisecond).String() + " ago"
	}
	if l.Filling {
		state = "filling"
	}
	return []string{l.Node, l.Data, l.Owner, strconv.FormatInt(l.Reached, 10), behind, current, cmp.Or(l.Trouble, state)}
}

// oneReplica holds the arguments of the verbs that act on a replica.
type oneReplica struct {
	Data string `arg:"" help:"The data id."`
	Node string `required:"" help:"The data node that subscribes to it."`
	remote
}

func (c *oneReplica) act(ctx context.Context, action string) error {
	sound := func(v datahost.Verdict) bool { return v.Missing+v.Altered+v.Extra == 0 }
	request := client.Request{Method: http.MethodPost, Path: []string{"replicas", c.Node, c.Data, action}}
	verdict, err := ask(ctx, c.remote, request, func(v datahost.Verdict) {
		if sound(v) {
			fmt.Printf("The replica agrees with its owner as of version %d. Records: %d.\n", v.Version, v.Records)
			return
		}
		fmt.Printf("The replica differs from its owner as of version %d: %d missing, %d altered, %d extra.\n", v.Version, v.Missing, v.Altered, v.Extra)
		if len(v.Examples) > 0 {
			fmt.Println("Among them are the records of", oneLine(strings.Join(v.Examples, ", ")))
		}
		fmt.Printf("Rebuild it with castile data repair %s --node %s\n", c.Data, c.Node)
	})
	if err == nil && !sound(verdict) {
		return errReported
	}
	return err
}

type dataVerify struct{ oneReplica }

func (*dataVerify) Help() string {
	return "The exit status is 1 if they differ.\n\nExamples:\n  castile data verify contracts --node D1"
}

func (c *dataVerify) Run(ctx context.Context) error { return c.act(ctx, "verification") }

type dataRepair struct{ oneReplica }

func (*dataRepair) Help() string {
	return "The owner answers the node's reads meanwhile.\n\nExamples:\n  castile data repair contracts --node D1"
}

func (c *dataRepair) Run(ctx context.Context) error { return c.act(ctx, "repair") }
