package model

import (
	"slices"
	"strings"
	"time"

	"castile/value"
)

// A Call is a step's use of a service. Its formulas can read `call.id` and `instance.id`.
type Call struct {
	Service, Operation string
	Input, Headers     *Formula     // Headers may be nil
	Output             []Assignment // reads `reply` and `replyHeaders`
	Errors             []BusinessError
	Policy
	Lookup *Lookup

	faults  []string // those that the operation declares
	details map[string]*value.Type
}

// Detail returns the type of a declared fault's detail, or nil. The name may be in any letter case.
func (c *Call) Detail(fault string) *value.Type {
	if c == nil {
		return nil
	}
	for _, name := range c.faults {
		if strings.EqualFold(name, fault) {
			return c.details[name]
		}
	}
	return nil
}

// Faults returns the names that the operation's declared faults answer to.
func (c *Call) Faults() []string { return slices.Clone(c.faults) }

// Policy says when an operation may be tried again.
type Policy struct {
	Repeatable bool     // a second attempt is harmless, so doubt is retried
	Transient  []string // names of faults that are retried when no exception path takes them
	Attempts   int      // tries in all before an incident
	Backoff    time.Duration
	MaxBackoff time.Duration // the wait doubles from Backoff up to this
}

// A BusinessError turns an ordinary reply into an exception. Its formulas read `reply`.
type BusinessError struct {
	Name    string
	When    *Formula
	Message *Formula // may be nil
}

// A Lookup finds out whether a call in doubt was carried out.
// Its formulas read that call's input as `request`; Found and Result read the look-up's `reply`.
type Lookup struct {
	Operation string // repeatable, of the same service
	Input     *Formula
	Found     *Formula
	Result    *Formula      // stands for the lost reply
	Settle    time.Duration // how long after the send-by time "not found" is believed
	Resend    bool          // then send the call again instead of raising an incident
}
