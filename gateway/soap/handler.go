// Package soap serves processes, existing contracts and published services to SOAP clients.
package soap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"castile/engine"
	"castile/gateway/access"
	"castile/project/catalog"
	"castile/value"
	"castile/wsdl"
)

// Config is what the handler serves.
type Config struct {
	Engine  *engine.Engine
	Catalog *catalog.Catalog
	Users   *access.Directory
	// MayStart returns an *access.Denial if a process is not for the user to start.
	MayStart func(user access.User, process string) error
	Log      *slog.Logger

	MaxBodyBytes int64         // after decompression
	PublicURL    string        // "" echoes the request's Host
	RunTimeout   time.Duration // how long a caller waits for a process
}

// A service is a contract with what answers its requests.
type service struct {
	contract *wsdl.Contract
	port     string // "" is any
	// oneWayStatus acknowledges a one-way request.
	oneWayStatus int
	answer       func(context.Context, *call) (*value.Object, error)
}

// A call is a valid request from a user who may make it.
type call struct {
	*wsdl.Request
	user     access.User
	instance string // that is to give the reply, once there is one
}

// messageID is the request key that WS-Addressing gives, or "".
func (c *call) messageID() string {
	if _, id := c.Addressing("MessageID"); id != "" {
		return "MessageID " + id
	}
	return ""
}

func (h *handler) start(ctx context.Context, c *call, request engine.Request) (*engine.Instance, error) {
	if err := h.MayStart(c.user, request.Process); err != nil {
		return nil, err
	}
	request.By = c.user.Name
	return h.Engine.Start(ctx, request)
}

func (h *handler) await(ctx context.Context, c *call, instance *engine.Instance) *engine.Instance {
	c.instance = instance.ID
	return h.Engine.Await(ctx, instance, h.RunTimeout)
}

type handler struct {
	Config
	directory atomic.Pointer[directory]
}

// New returns a handler that finds its service by the request's path, and signs callers in itself.
func New(config Config) http.Handler { return &handler{Config: config} }

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		h.post(w, r)
	} else {
		h.describe(w, r)
	}
}

func (h *handler) post(w http.ResponseWriter, r *http.Request) {
	x := &exchange{handler: h, w: w, r: r, request: &wsdl.Request{Received: wsdl.Received{Version: versionOf(r)}}}
	s, output, err := x.carryOut()
	if err != nil {
		x.fail(err)
		return
	}
	if x.request.Operation.OneWay() {
		w.WriteHeader(s.oneWayStatus)
		return
	}
	reply, err := x.request.Reply(output, wsdl.WriteOptions{MTOM: x.request.MTOM})
	if err != nil {
		done := "the request was carried out"
		if x.call.instance != "" {
			done = "instance " + x.call.instance + " completed"
		}
		x.fail(&wsdl.Fault{Message: done + ", but its result does not fit the contract: " + err.Error()})
		return
	}
	x.send(http.StatusOK, reply)
}

// An exchange is one POST on its way to an answer.
type exchange struct {
	*handler
	w       http.ResponseWriter
	r       *http.Request
	request *wsdl.Request // as far as it has been read
	call    call

	source io.Reader // the request's body, inflated
	body   bytes.Buffer
}

// carryOut tells a caller nothing about a service or their request until they have signed in.
func (x *exchange) carryOut() (*service, *value.Object, error) {
	user, err := x.Users.SignIn(x.r)
	inEnvelope := errors.Is(err, access.ErrNoCredentials)
	if err != nil && !inEnvelope {
		return nil, nil, x.unauthorised(err)
	}
	if inEnvelope {
		if user, err = x.signInByToken(); err != nil {
			return nil, nil, err
		}
	}
	if err := user.Require(access.Start); err != nil {
		return nil, nil, err
	}
	body, err := x.readBody(x.MaxBodyBytes)
	if int64(len(body)) > x.MaxBodyBytes {
		err = refusal(http.StatusRequestEntityTooLarge, fmt.Errorf("the request is larger than %d bytes; the server's --max-body sets that", x.MaxBodyBytes))
	}
	if err != nil {
		return nil, nil, err
	}
	s, err := x.find(x.r.URL.Path)
	if err != nil {
		return nil, nil, err
	}
	request, err := s.contract.ReadRequest(body, x.r.Header.Get("Content-Type"), x.r.Header.Get("SOAPAction"), wsdl.ReadOptions{Strict: true, Port: s.port})
	if request.Version != "" {
		x.request = request
	}
	if err != nil {
		return nil, nil, err
	}
	if err := checkUnderstood(request); err != nil {
		return nil, nil, err
	}
	x.call = call{Request: request, user: user}
	output, err := s.answer(x.r.Context(), &x.call)
	return s, output, err
}

func checkUnderstood(request *wsdl.Request) error {
	for _, block := range request.Blocks {
		if block.MustUnderstand && !block.Declared && !wsdl.IsAddressing(block.Name) && block.Name != securityHeader {
			return &wsdl.Fault{Code: wsdl.MustUnderstandFault, Message: fmt.Sprintf("the header %s must be understood, and is not in the contract", block.Name.Local)}
		}
	}
	return nil
}

func (x *exchange) send(status int, message *wsdl.Message) {
	body, contentType := message.Pack()
	write(x.w, status, contentType, body)
}

// write always gives a length, without which some old clients hang.
func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
