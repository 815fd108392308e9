package wsdl

import (
	"encoding/xml"
	"fmt"
	"os"
	"path"
	"testing"

	"castile/internal/testenv"
	"castile/value"
)

func BenchmarkLoad(b *testing.B) {
	corpus := os.DirFS(testenv.Corpus(b, "wsdl"))
	for _, name := range []string{"workday-revenue/workday.wsdl", "economic/economic.wsdl", "netsuite-2023-2/netsuite.wsdl"} {
		b.Run(path.Dir(name), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := Load(corpus, name)
				check(b, err)
			}
		})
	}
}

type orderEnvelope struct {
	Lines []struct {
		SKU      string `xml:"sku"`
		Text     string `xml:"description"`
		Quantity int64  `xml:"quantity"`
		Price    string `xml:"price"`
		Due      string `xml:"due"`
	} `xml:"Body>OpResponse>line"`
}

// BenchmarkMessage sets the codec beside encoding/xml, on the same order at two sizes.
func BenchmarkMessage(b *testing.B) {
	field := func(name string, kind value.Kind) value.Field {
		return value.Field{Name: name, Type: &value.Type{Kind: kind}, Required: true}
	}
	_, o := generate(b, record(value.Field{Name: "line", Type: listOf(record(field("sku", value.StringKind), field("description", value.StringKind),
		field("quantity", value.IntegerKind), field("price", value.DecimalKind), field("due", value.DateKind)))}))
	line := object(b, `{"sku":"A-10023","description":"Hex bolt M8, zinc plated","quantity":120,"price":17.50,"due":"2027-01-31"}`)
	for _, count := range []int{4, 50_000} {
		lines := make(value.List, count)
		for i := range lines {
			lines[i] = line
		}
		output := value.ObjectOf(value.Member{Key: "line", Value: lines})
		m, err := o.EncodeResponse(output, WriteOptions{})
		check(b, err)
		run := func(name string, work func() error) {
			b.Run(fmt.Sprintf("%dB/%s", len(m.Envelope), name), func(b *testing.B) {
				b.SetBytes(int64(len(m.Envelope)))
				b.ReportAllocs()
				for b.Loop() {
					if err := work(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		run("xml.Unmarshal", func() error { return xml.Unmarshal(m.Envelope, new(orderEnvelope)) })
		run("decode", func() error {
			_, err := o.DecodeResponse(m.Envelope, "text/xml; charset=utf-8", ReadOptions{})
			return err
		})
		run("encode", func() error {
			_, err := o.EncodeResponse(output, WriteOptions{})
			return err
		})
	}
}
