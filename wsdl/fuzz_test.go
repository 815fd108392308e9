package wsdl

import (
	"maps"
	"slices"
	"testing"

	"castile/internal/xmlin"
)

func allMappings() []mapping {
	all := maps.Clone(literalMappings)
	maps.Copy(all, encodedMappings)
	var sorted []mapping
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[name])
	}
	return sorted
}

// FuzzContract checks that whatever loads can be described, and that whatever is written is well-formed.
func FuzzContract(f *testing.F) {
	f.Add(ports)
	f.Add(withHeaderAndFault)
	for _, m := range allMappings() {
		f.Add(m.String())
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("fuzz.wsdl", []byte(text))
		if err != nil {
			return
		}
		published, _ := c.Publish("http://localhost/").Document("wsdl")
		_, err = Parse("published.wsdl", published)
		check(t, err)
		for _, o := range c.Operations() {
			o.Tree()
			o.Input.Type()
			if m, err := o.EncodeRequest(o.Input.Sample(), sampleHeaders(o.Input)); err == nil {
				_, err = xmlin.Parse(string(m.Envelope), m.Envelope)
				check(t, err)
			}
		}
	})
}

// FuzzEnvelope checks that every message gets an answer: a value, or a fault that can be sent.
func FuzzEnvelope(f *testing.F) {
	var contracts []*Contract
	for i, m := range allMappings() {
		c, o := load(f, m.String())
		contracts = append(contracts, c)
		sample, err := o.EncodeRequest(o.Input.Sample(), WriteOptions{})
		check(f, err)
		f.Add(uint8(i), sample.Envelope)
		for body := range m.reads {
			f.Add(uint8(i), envelope11("<o:h>1</o:h>", body))
		}
	}
	f.Add(uint8(0), envelope12("", `<s:Fault><s:Code><s:Value>s:Sender</s:Value></s:Code><s:Detail><a href="#1"/></s:Detail></s:Fault>`))
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		c := contracts[int(which)%len(contracts)]
		if response, err := c.Operations()[0].DecodeResponse(body, "", ReadOptions{}); err == nil && (response.Output == nil) == (response.Fault == nil) {
			t.Errorf("response %+v", response)
		}
		if request, err := c.ReadRequest(body, "", "", ReadOptions{Strict: true}); err != nil {
			_, err = request.Fail(clientFault(err), WriteOptions{})
			check(t, err)
		}
	})
}
