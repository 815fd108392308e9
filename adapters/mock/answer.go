package mock

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"castile/expr"
	"castile/value"
	"castile/wsdl"
)

// scope is what a rule's programs can read.
type scope struct{ request *wsdl.Request }

func (s scope) Lookup(name string) (value.Value, bool) {
	switch name {
	case "request":
		return s.request.Input, true
	case "headers":
		return cmp.Or(s.request.Headers, value.NewObject(0)), true
	}
	return nil, false
}

func (scope) Now() time.Time { return time.Now() }

func (s scope) eval(program *expr.Program) (value.Value, error) {
	if program == nil {
		return nil, nil
	}
	return program.Eval(s)
}

// A response is an answer, ready to send. Its message may be nil.
type response struct {
	answer  Answer
	status  int
	message *wsdl.Message
}

func (r *Rule) respond(request *wsdl.Request) (response, error) {
	switch {
	case r.Drop:
		return response{answer: Dropped}, nil
	case r.Status != 0:
		return response{answer: Status, status: r.Status}, nil
	case r.Fault != nil:
		return r.Fault.respond(scope{request})
	case request.Operation.OneWay():
		return response{answer: Replied, status: http.StatusAccepted}, nil
	}
	message, err := r.reply(scope{request})
	return response{Replied, http.StatusOK, message}, err
}

func (r *Rule) reply(s scope) (*wsdl.Message, error) {
	reply, replyErr := s.eval(r.Reply)
	headers, headersErr := s.eval(r.Headers)
	if err := errors.Join(replyErr, headersErr); err != nil {
		return nil, err
	}
	body := s.request.Operation.Output
	headersType, headersSample := describeHeaders(body)
	return eitherOverlay(func(o overlay) (*wsdl.Message, error) {
		output, isObject := o.apply(body.Type(), body.Sample(), reply).(*value.Object)
		blocks, areObject := o.apply(headersType, headersSample, headers).(*value.Object)
		if !isObject || !areObject {
			return nil, errors.New("reply and headers must each be an object, such as {id: 1}")
		}
		return s.request.Reply(output, wsdl.WriteOptions{Headers: blocks, MTOM: s.request.MTOM})
	})
}

func describeHeaders(body *wsdl.Body) (*value.Type, *value.Object) {
	t, sample := &value.Type{Kind: value.RecordKind, Open: true}, value.NewObject(len(body.Headers))
	for _, header := range body.Headers {
		t.Fields = append(t.Fields, value.Field{Name: header.Name, Type: header.Type()})
		sample.Set(header.Name, header.Sample())
	}
	return t, sample
}

func (f *Fault) respond(s scope) (response, error) {
	text, textErr := s.eval(f.Message)
	detail, detailErr := s.eval(f.Detail)
	if err := errors.Join(textErr, detailErr); err != nil {
		return response{}, err
	}
	fault := &wsdl.Fault{Name: f.Name, Code: f.Code, Message: cmp.Or(f.Name, "scripted fault")}
	if message, ok := value.Text(text); ok && text != Omit {
		fault.Message = message
	}
	var detailType *value.Type
	var sample value.Value
	if declared := s.request.Operation.Fault(f.Name); declared != nil {
		detailType, sample = declared.Type(), declared.Sample()
	}
	message, err := eitherOverlay(func(o overlay) (*wsdl.Message, error) {
		fault.Detail = o.apply(detailType, sample, detail)
		return s.request.Fail(fault, wsdl.WriteOptions{})
	})
	return response{Faulted, fault.Status(s.request.Version), message}, err
}

// eitherOverlay writes with the whole sample if the contract allows, and else with as little of it as is required.
func eitherOverlay(write func(overlay) (*wsdl.Message, error)) (*wsdl.Message, error) {
	message, err := write(overlay{})
	if err == nil {
		return message, nil
	}
	if message, sparingErr := write(overlay{sparing: true}); sparingErr == nil {
		return message, nil
	}
	return nil, err
}

// refuse answers with a plain fault. Having no detail, it cannot fail to be written.
func refuse(request *wsdl.Request, err error) response {
	fault, ok := errors.AsType[*wsdl.Fault](err)
	if !ok {
		fault = &wsdl.Fault{Code: wsdl.ServerFault, Message: fmt.Sprintf("the mock cannot answer: %v", err)}
	}
	message, _ := request.Fail(fault, wsdl.WriteOptions{})
	return response{Refused, fault.Status(request.Version), message}
}
