package datalayer

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"castile/datalayer/schema"
	"castile/internal/testenv"
	"castile/task"
)

func TestFilesTravelInPieces(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("contracts", unfinished))
		content := make([]byte, 3*pieceBytes+7)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		file := must(f.nodes["D2"].Upload(t.Context(), "contracts", "scan.pdf", "application/pdf", bytes.NewReader(content)))
		must(f.nodes["D2"].Supply(t.Context(), Supply{ID: "s", Data: "contracts", Instance: "a", Fields: object(`{"number": "C1", "finish": 0}`), File: file}))
		must(f.supply("contracts", "a", object(`{"amount": 5}`)))
		f.caughtUp()
		for _, node := range []string{"D0", "D1", "D2"} {
			d := must(f.receive(node, Request{Query: schema.Query{Data: schema.Names{"contracts"}, Documents: true}})).Records[0].Document
			if d.Name != "scan.pdf" || f.content(node, d) != string(content) {
				t.Errorf("%s got %+v", node, d)
			}
		}
		file.SHA256 = strings.Repeat("0", 64)
		wantRefusal(t, f.nodes["D0"].Fetch(t.Context(), file, new(bytes.Buffer)), "altered")
	})
}

func TestARecordKeepsAFileThatAnotherShared(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("contracts", unfinished))
		file := must(f.nodes["D2"].Upload(t.Context(), "contracts", "terms.txt", "", strings.NewReader("terms")))
		r := Request{Query: schema.Query{Data: schema.Names{"contracts"}, Where: "finish == 0", Documents: true, MaxAge: time.Hour}}
		for _, instance := range []string{"a", "b"} {
			must(f.nodes["D2"].Supply(t.Context(), Supply{ID: instance, Data: "contracts", Instance: instance, Fields: object(`{"number": "C", "finish": 0}`), File: file}))
			file = must(f.receive("D2", r)).Records[0].Document
		}
		f.caughtUp()
		must(f.supply("contracts", "a", object(`{"finish": 1}`)))
		f.caughtUp()
		if v := must(f.nodes["D1"].Verify(t.Context(), "contracts")); !v.Sound() {
			t.Fatalf("verdict %+v", v)
		}
		f.stop("D2")
		if got := f.describe("D1", must(f.receive("D1", r))); !slices.Equal(got, []string{"contracts b 2 {}terms"}) {
			t.Errorf("got %q", got)
		}
	})
}

func TestOnlyAFileThatWasUploadedIsSupplied(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		n := alone(t, url, declare("contracts", unshared), declare("leases", unshared))
		uploaded := must(n.Upload(t.Context(), "contracts", "a.txt", "", strings.NewReader("")))
		supply := func(data string, file Document) error {
			_, err := n.Supply(t.Context(), Supply{ID: "s", Data: data, Instance: "a", Fields: object(`{"number": "C", "finish": 0}`), File: &file})
			return err
		}
		for _, alter := range []func(*Document){
			func(d *Document) { d.ID = "other" }, func(d *Document) { d.ID += "\x00" },
			func(d *Document) { d.Size = 1 << 60 }, func(d *Document) { d.SHA256 = "0" },
		} {
			file := *uploaded
			alter(&file)
			wantRefusal(t, supply("contracts", file), "was not uploaded")
		}
		wantRefusal(t, supply("leases", *uploaded), "was not uploaded")
		check(t, supply("contracts", *uploaded))
	})
}

func TestARepeatedSupplyStoresItsFileOnce(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		n := alone(t, url, declare("contracts", unshared))
		input := object(`{"data": "contracts", "fields": {"number": "C", "finish": 0}, "file": {"name": "x", "content": "aGk="}}`)
		for range 3 {
			if got := n.Adapter().Call(t.Context(), &task.Call{ID: "s", Instance: "i", Operation: SupplyOperation, Input: input}, time.Time{}); got.Kind != task.Replied {
				t.Fatalf("got %+v", got)
			}
		}
		if got := only(t, n).direct("D2", "SELECT bytes FROM castile_pieces WHERE piece >= 0"); !slices.Equal(got, []string{"hi"}) {
			t.Errorf("pieces %q", got)
		}
	})
}

func TestANewVersionHasNoDocumentOfARemovedTemplate(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		d := declare("contracts", unshared)
		f := only(t, alone(t, url, d))
		must(f.supply("contracts", "a", object(`{"number": "C1", "finish": 0}`)))
		d.Template = nil
		check(t, f.nodes["D2"].Define(t.Context(), d))
		must(f.supply("contracts", "a", object(`{"number": "C2"}`)))
		result := must(f.receive("D2", Request{Query: schema.Query{Data: schema.Names{"contracts"}, Documents: true}}))
		if got := f.describe("D2", result); !slices.Equal(got, []string{"contracts a 2 {}"}) {
			t.Errorf("got %q", got)
		}
	})
}
