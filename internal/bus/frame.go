package bus

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/s2"

	"castile/internal/store"
)

// A frame is what the broker sees as one message: a version byte, envelopes compressed together, and a signature.
const (
	frameVersion = 1
	// partBytes and frameBytes keep a frame well under the 1 MiB that NATS allows by default.
	partBytes      = 256 << 10
	frameBytes     = 512 << 10
	frameEnvelopes = 256
	maxIDBytes     = 4 << 10
)

type envelope = store.Envelope

func sizeOf(e *envelope) int { return 256 + len(e.ID) + len(e.Payload) }

// frameful returns how many of the envelopes go in the next frame.
func frameful(envelopes []envelope) int {
	bytes := 0
	for i := range envelopes {
		if bytes += sizeOf(&envelopes[i]); i > 0 && bytes > frameBytes || i == frameEnvelopes {
			return i
		}
	}
	return len(envelopes)
}

// sign covers the topic too, so that a frame is worthless in any other queue.
func (k Key) sign(topic string, body []byte) []byte {
	mac := hmac.New(sha256.New, []byte(k.signing()))
	mac.Write(append([]byte(topic), 0))
	mac.Write(body)
	return mac.Sum(nil)
}

func (k Key) seal(topic string, envelopes []envelope) []byte {
	size := 0
	for i := range envelopes {
		size += sizeOf(&envelopes[i])
	}
	plain := make([]byte, 0, size)
	for _, e := range envelopes {
		for _, field := range [...]string{e.From, e.To, e.Kind, e.ID, e.Serial} {
			plain = append(binary.AppendUvarint(plain, uint64(len(field))), field...)
		}
		for _, number := range [...]int{e.Part, e.Parts, len(e.Payload)} {
			plain = binary.AppendUvarint(plain, uint64(number)) //nolint:gosec // never negative
		}
		plain = append(plain, e.Payload...)
	}
	frame := make([]byte, 1+s2.MaxEncodedLen(len(plain))+sha256.Size)
	frame[0] = frameVersion
	frame = frame[:1+len(s2.Encode(frame[1:], plain))] //nolint:staticcheck // the broker links S2 anyway, and the format is stable
	return append(frame, k.sign(topic, frame)...)
}

var errMalformed = errors.New("it is malformed")

func (k Key) open(topic string, frame []byte) ([]envelope, error) {
	end := len(frame) - sha256.Size
	if end < 1 || !hmac.Equal(frame[end:], k.sign(topic, frame[:end])) {
		return nil, errors.New("it is not signed with the node's token")
	}
	if size, err := s2.DecodedLen(frame[1:end]); frame[0] != frameVersion || err != nil || size > 2*frameBytes {
		return nil, errMalformed
	}
	plain, err := s2.Decode(nil, frame[1:end])
	if err != nil {
		return nil, errMalformed
	}
	return decodeEnvelopes(plain)
}

func decodeEnvelopes(plain []byte) (envelopes []envelope, err error) {
	number := func() int {
		n, width := binary.Uvarint(plain)
		if width <= 0 || n > MaxPayload {
			err = errMalformed
			return 0
		}
		plain = plain[width:]
		return int(n)
	}
	field := func() (bytes []byte) {
		if n := number(); n <= len(plain) {
			bytes, plain = plain[:n:n], plain[n:]
		} else {
			err = errMalformed
		}
		return bytes
	}
	for len(plain) > 0 {
		envelopes = append(envelopes, envelope{
			From: string(field()), To: string(field()), Kind: string(field()), ID: string(field()), Serial: string(field()),
			Part: number(), Parts: number(), Payload: field(),
		})
		if err != nil || len(envelopes) > frameEnvelopes {
			return nil, errMalformed
		}
	}
	return envelopes, nil
}

// wellFormed holds for whatever may be stored or relayed.
func wellFormed(e *envelope) bool {
	return isWord(e.From) && isWord(e.To) && isWord(e.Kind) && isWord(e.Serial) &&
		len(e.ID) <= maxIDBytes && len(e.Payload) <= partBytes && e.Part < e.Parts && e.Parts <= MaxPayload/partBytes
}

func isWord(s string) bool {
	for _, c := range []byte(s) {
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && (c < '0' || c > '9') && c != '.' && c != '_' && c != '-' {
			return false
		}
	}
	return s != "" && len(s) <= 64
}
