package domain

import (
	"errors"
	"fmt"
	"strings"

	"castile/internal/bus"
	"castile/internal/wire"
)

// A Body is what a message says. Its Kind may be asked of a nil pointer.
type Body interface{ Kind() string }

// Kind implements Body.
func (*Call) Kind() string { return "task.call" }

// Kind implements Body.
func (*Recall) Kind() string { return "task.recall" }

// Kind implements Body.
func (*Result) Kind() string { return "task.result" }

// Kind implements Body.
func (*Status) Kind() string { return "task.status" }

// Kind implements Body.
func (*Briefing) Kind() string { return "task.briefing" }

// Kind implements Body.
func (*Definition) Kind() string { return "task.definition" }

// Kind implements Body.
func (*Start) Kind() string { return "task.start" }

// Kind implements Body.
func (*Started) Kind() string { return "task.started" }

type letter[B Body] struct {
	Address Address
	Body    B
}

// Write returns a message for a node. The address is the task server's, whichever way it goes.
func Write(node string, address Address, body Body) bus.Message {
	payload, err := wire.Marshal(letter[Body]{address, body})
	if err != nil {
		panic(fmt.Sprintf("a %s message cannot be encoded: %v", body.Kind(), err))
	}
	return bus.Message{To: node, Kind: body.Kind(), Payload: payload}
}

// Read decodes what Write wrote.
func Read[T any, B interface {
	*T
	Body
}](m bus.Message) (Address, B, error) {
	l := letter[B]{Body: new(T)}
	err := wire.Unmarshal(m.Payload, &l)
	if err == nil && l.Body == nil {
		err = errors.New("it is empty")
	}
	return l.Address, l.Body, err
}

// A Token admits one enrolment of a task server.
type Token struct {
	Bus       bus.Token
	Enrolment string
}

// Reveal returns the token as one word, which is a secret.
func (t Token) Reveal() string { return t.Bus.Reveal() + "." + t.Enrolment }

// enrolmentLength is that of crypto/rand.Text.
const enrolmentLength = 26

// ParseToken reads what Reveal wrote.
func ParseToken(text string) (Token, error) {
	token, err := bus.ParseToken(text)
	if err != nil {
		return Token{}, err
	}
	_, enrolment, _ := strings.Cut(strings.TrimSpace(text), token.Reveal()+".")
	if len(enrolment) != enrolmentLength {
		return Token{}, errors.New("the token is cut short or runs on; copy all of it and no more")
	}
	return Token{token, enrolment}, nil
}
