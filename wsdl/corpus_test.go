package wsdl

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"castile/internal/testenv"
	"castile/value"
)

// eachCorpusContract loads every set in the manifest and checks its count of operations.
func eachCorpusContract(t *testing.T, test func(t *testing.T, c *Contract)) {
	corpus := os.DirFS(testenv.Corpus(t, "wsdl"))
	manifest, err := fs.ReadFile(corpus, "MANIFEST.tsv")
	check(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		columns := strings.Split(line, "\t")
		t.Run(path.Dir(columns[0]), func(t *testing.T) {
			c, err := Load(corpus, columns[0])
			check(t, err)
			names := map[string]bool{}
			for _, o := range c.Operations() {
				names[o.Name] = true
			}
			if got := strconv.Itoa(len(names)); got != columns[7] {
				t.Errorf("%s operation names, want %s", got, columns[7])
			}
			test(t, c)
		})
	}
}

func TestCorpusSamplesRoundTrip(t *testing.T) {
	eachCorpusContract(t, func(t *testing.T, c *Contract) {
		for _, port := range c.Ports() {
			for _, o := range port.Operations {
				roundTrip(t, c, o)
			}
		}
	})
}

func sampleHeaders(b *Body) WriteOptions {
	headers := value.NewObject(0)
	for _, h := range b.Headers {
		headers.Set(h.Name, h.Sample())
	}
	return WriteOptions{Headers: headers}
}

// roundTrip sends samples of o's request, reply and faults through the wire format, reading strictly.
func roundTrip(t *testing.T, c *Contract, o *Operation) {
	t.Helper()
	same := func(what string, got, want value.Value) {
		if !value.Equal(got, want) {
			t.Errorf("%s %s:\n got %.600s\nwant %.600s", o.ID, what, value.JSON(got), value.JSON(want))
		}
	}
	must := func(err error) {
		if err != nil {
			t.Fatalf("%s: %v", o.ID, err)
		}
	}
	receive := func(m *Message, err error) *Response {
		must(err)
		body, contentType := m.Pack()
		response, err := o.DecodeResponse(body, contentType, ReadOptions{Strict: true})
		must(err)
		return response
	}
	input, options := o.Input.Sample(), sampleHeaders(o.Input)
	m, err := o.EncodeRequest(input, options)
	must(err)
	body, contentType := m.Pack()
	request, err := c.ReadRequest(body, contentType, m.SOAPAction(), ReadOptions{Strict: true, Port: o.Port.Service.Name + "/" + o.Port.Name})
	must(err)
	if request.Operation != o {
		// Only operations that are the same on the wire may be taken for each other.
		twin, err := request.Operation.EncodeRequest(input, options)
		if err != nil || twin.Action != m.Action || string(twin.Envelope) != string(m.Envelope) {
			t.Fatalf("%s was taken for %s", o.ID, request.Operation.ID)
		}
		request.Operation = o
	}
	same("input", request.Input, input)
	same("input headers", request.Headers, options.Headers)
	if !o.OneWay() {
		output, options := o.Output.Sample(), sampleHeaders(o.Output)
		response := receive(request.Reply(output, options))
		same("output", response.Output, output)
		same("output headers", response.Headers, options.Headers)
	}
	for _, f := range o.Faults {
		fault := receive(request.Fail(&Fault{Name: f.Name, Detail: f.Sample()}, WriteOptions{})).Fault
		if same("fault "+f.Name, fault.Detail, f.Sample()); !slices.Contains(fault.Names(), f.Name) {
			t.Errorf("%s: the fault %s answers to %v", o.ID, f.Name, fault.Names())
		}
	}
	if o.Input.Type() == nil || !strings.HasPrefix(o.Tree(), "input:") {
		t.Errorf("%s has no description", o.ID)
	}
}

func TestCorpusSnapshotsAndSingleDocumentsLoad(t *testing.T) {
	eachCorpusContract(t, func(t *testing.T, c *Contract) {
		folder := fstest.MapFS{}
		for _, d := range c.Snapshot("main.wsdl") {
			folder[d.Path] = &fstest.MapFile{Data: d.Data}
		}
		same := func(again *Contract, err error) {
			t.Helper()
			check(t, err)
			if len(again.Warnings) != len(c.Warnings) || len(again.Declarations()) != len(c.Declarations()) || len(again.Operations()) != len(c.Operations()) {
				t.Errorf("the copy differs; its warnings are %v", again.Warnings)
			}
		}
		same(Load(folder, "main.wsdl"))
		if len(c.Documents) > 1 && !slices.ContainsFunc(c.Documents, c.resistsMerging) {
			same(single(c))
		}
		for _, w := range c.Warnings {
			t.Log(w)
		}
	})
}

func TestCorpusBadlyNamespacedContract(t *testing.T) {
	c, err := Load(os.DirFS(testenv.Corpus(t, "xpdl-schemas/eorder-support")), "creditService.wsdl")
	check(t, err)
	if len(c.Operations()) != 2 || len(c.Warnings) == 0 {
		t.Fatalf("%d operations, warnings %v", len(c.Operations()), c.Warnings)
	}
	for _, o := range c.Operations() {
		roundTrip(t, c, o)
	}
}
