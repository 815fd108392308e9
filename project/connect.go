package project

import (
	"errors"
	"fmt"

	"castile/adapters"
	"castile/adapters/command"
	"castile/adapters/httpjson"
	"castile/adapters/soap"
	"castile/adapters/sqlcall"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/task"
)

// Connect returns what an adapters.Server is configured with: each of the project's services as the connections
// describe it. env looks up their variables, and their paths start from dir. Nothing is contacted.
// The error lists every problem, each with its file and line.
func (p *Project) Connect(connections Connections, env func(string) (string, bool), dir string) (map[string]adapters.Service, error) {
	services := make(map[string]adapters.Service, len(p.Services))
	var findings finding.List
	for _, service := range p.Services {
		connection := connections[service.Name]
		if connection.Keys == nil {
			connection.File, connection.Keys = service.Pos.File, &tree.Node{Line: service.Pos.Line}
		}
		s, problems := connection.resolve(service.Name, env)
		if len(problems) == 0 {
			problems = mistakes(service.suit(s), connection.Keys, connection.pos(service.Name, nil, connection.Keys))
		}
		if findings = append(findings, problems...); len(problems) == 0 {
			s.Dir = dir
			services[service.Name] = service.reachedBy(s)
		}
	}
	var errs []error
	for _, f := range findings.Sorted() {
		errs = append(errs, fmt.Errorf("%s: %s", f.Pos, f.Message))
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return services, nil
}

// suit reports what the settings lack for a service of this kind.
func (s *Service) suit(with *settings) error {
	switch {
	case s.Kind == HTTP && with.Endpoint == "":
		return &adapters.SettingError{Key: "endpoint", Message: "is required, since there is no WSDL to give an address"}
	case s.Kind == SQL && with.SQL.Database == "":
		return &adapters.SettingError{Key: "database", Message: "is required; give a postgres:// URL or the path of a SQLite file"}
	case s.Kind == Command:
		return with.Programs.Validate(s.Contract().(command.Contract))
	case s.Kind == SOAP && with.Login != nil && with.Login.Operation != "":
		if _, err := s.offer.describe(with.Login.Operation); err != nil {
			return &adapters.SettingError{Key: "login.operation", Message: err.Error()}
		}
	}
	return nil
}

func (s *Service) reachedBy(with *settings) adapters.Service {
	kind, database, programs := s.Kind, with.SQL, with.Programs
	open := func(settings adapters.Settings, resolve adapters.Resolver) (adapters.Adapter, error) {
		switch kind {
		case HTTP:
			return httpjson.New(&settings, resolve)
		case SQL:
			return sqlcall.New(database, &settings, resolve)
		case Command:
			return command.New(programs, &settings, resolve)
		}
		return soap.New(&settings, resolve)
	}
	return adapters.Service{Settings: with.Settings, Extra: []any{kind, database, programs}, Open: open}
}

// Contract returns a service's contract, as an adapters.Resolver gives it.
func (p *Project) Contract(service string) (any, error) {
	if s := p.Service(service); s != nil {
		return s.Contract(), nil
	}
	return nil, fmt.Errorf("there is no service %q; add it under `services` and deploy again", service)
}

// Answer stands in for every service in a rehearsal, with a sample of the reply that the contract declares.
func (p *Project) Answer(call *task.Call) task.Outcome {
	if _, isData := DataNodeOf(call.Service); isData {
		return p.understudy.answer(p, call)
	}
	_, err := p.Contract(call.Service)
	if err == nil {
		_, err = p.Service(call.Service).describe(call.Operation)
	}
	if err != nil {
		return task.Outcome{Kind: task.Refused, Message: err.Error()}
	}
	return task.Outcome{Kind: task.Replied, Reply: p.Service(call.Service).offer.sample(call.Operation)}
}
