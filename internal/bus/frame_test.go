package bus

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/s2"
)

const testKey Key = "hash.signing"

var sample = []envelope{{From: "a", To: Centre, Kind: "k", ID: "\x00", Serial: "1", Part: 1, Parts: 2, Payload: []byte("text")}, {}}

func TestFrameOpensOnlyUnchangedWithItsKeyOnItsTopic(t *testing.T) {
	frame := testKey.seal("up", sample)
	if diff := cmp.Diff(sample, must(testKey.open("up", frame)), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	refused := func(what string, key Key, topic string, frame []byte) {
		if _, err := key.open(topic, frame); err == nil {
			t.Errorf("it opens with %s", what)
		}
	}
	refused("another key", "hash.other", "up", frame)
	refused("another topic", testKey, "down", frame)
	for i := range frame {
		refused("its end cut off", testKey, "up", frame[:i])
		frame[i]++
		refused("a byte changed", testKey, "up", frame)
		frame[i]--
	}
}

func FuzzDecodeEnvelopes(f *testing.F) {
	frame := testKey.seal("up", sample)
	f.Add(must(s2.Decode(nil, frame[1:len(frame)-32])))
	f.Fuzz(func(t *testing.T, plain []byte) {
		if envelopes, err := decodeEnvelopes(plain); err == nil && len(plain) < frameBytes {
			if diff := cmp.Diff(envelopes, must(testKey.open("up", testKey.seal("up", envelopes)))); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestTokenHidesItsSecretsAndNoticesDamage(t *testing.T) {
	token := Token{node: "desk", url: "tls://u:s3cret@host:1", password: "s3cret", signing: "s3cret", pin: []byte("\n\x00")}
	if shown := fmt.Sprintf("%v %+v %#v %q", token, &token, token, token); strings.Contains(shown, "s3cret") {
		t.Errorf("it prints as %s", shown)
	}
	text := token.Reveal()
	if diff := cmp.Diff(token, must(ParseToken("\uFEFF "+text+"\r\n")), cmp.AllowUnexported(token)); diff != "" {
		t.Error(diff)
	}
	for i := range text {
		for _, damaged := range []string{text[:i], text[:i] + text[i+1:]} {
			if _, err := ParseToken(damaged); err == nil {
				t.Errorf("%s was accepted", damaged)
			}
		}
	}
}
