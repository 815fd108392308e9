package project

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"castile/engine/model"
	"castile/finding"
	"castile/value"
	"castile/wsdl"
)

// A catalog implements model.Services, offline.
type catalog struct {
	*loader
	configured []*Service
	broken     map[string]bool // the services whose entries are already reported
	documents  map[string]*document
	schemas    map[string]*wsdl.Schema
}

func newCatalog(l *loader) *catalog {
	return &catalog{loader: l, broken: map[string]bool{}, documents: map[string]*document{}, schemas: map[string]*wsdl.Schema{}}
}

// Operation implements model.Services.
func (c *catalog) Operation(call string) (*model.Operation, error) {
	name, operation, qualified := strings.Cut(call, ".")
	if c.broken[name] {
		anything := &value.Type{Kind: value.AnyKind}
		return &model.Operation{Service: name, Name: operation, Request: anything, Reply: anything}, nil
	}
	var names, calls []string
	for _, service := range c.configured {
		if service.Name == name && qualified {
			return service.Operation(operation)
		}
		if names = append(names, service.Name); slices.Contains(service.OperationNames(), call) {
			calls = append(calls, service.Name+"."+call)
		}
	}
	if !qualified {
		return nil, fmt.Errorf("%q does not say which service to call; write %s", call, append(calls, "service.Operation")[0])
	}
	return nil, fmt.Errorf("there is no service %q%s; add it under `services`, with its wsdl", name, finding.Suggest(name, names))
}

// Referenced implements model.Services.
func (c *catalog) Referenced(from finding.Pos, ref model.OperationRef) (*model.Operation, error) {
	file, err := c.fileOffering(from, ref)
	if err != nil {
		return nil, err
	}
	service, err := c.serviceFor(from, file, ref.Port)
	if err != nil {
		return nil, err
	}
	if _, placed := c.Connections[service.Name]; ref.Address != "" && !placed && c.Dir != "" {
		c.Findings.Add(finding.Warning, "unused-address", from, "calls go to the address in %s, not to %s; if that is meant, write "+
			"`services: {%s: {wsdl: %[1]s, endpoint: ...}}` in castile.yaml", file, ref.Address, service.Name)
	}
	return service.Operation(ref.Operation)
}

// WithLookups implements model.Services.
func (c *catalog) WithLookups() []*model.Operation {
	var operations []*model.Operation
	for _, service := range c.configured {
		for name := range service.policies {
			if operation, err := service.Operation(name); err == nil && operation.Lookup != nil {
				operations = append(operations, operation)
			}
		}
	}
	return operations
}

// fileOffering finds the WSDL that a reference means. With no location, that is the one that has the operation.
func (c *catalog) fileOffering(from finding.Pos, ref model.OperationRef) (string, error) {
	if ref.Location != "" {
		return c.find(from, ref.Location)
	}
	for _, candidates := range []func() []string{c.configuredFiles, c.files.contracts} {
		offering := slices.DeleteFunc(candidates(), func(file string) bool { return !c.document(file).offers("", ref.Operation) })
		if len(offering) > 1 {
			named := slices.DeleteFunc(slices.Clone(offering), func(file string) bool { return !c.document(file).offers(ref.Service, ref.Operation) })
			if len(named) != 1 {
				return "", fmt.Errorf("%s all offer it; name the WSDL in the model", strings.Join(offering, " and "))
			}
			offering = named
		}
		if len(offering) == 1 {
			return offering[0], nil
		}
	}
	return "", fmt.Errorf("no WSDL in the folder offers it; run `castile wsdl fetch URL` there for the service's WSDL")
}

func (c *catalog) configuredFiles() []string {
	var names []string
	for _, service := range c.configured {
		if o, ok := service.offer.(*soapOffer); ok && !slices.Contains(names, o.file) {
			names = append(names, o.file)
		}
	}
	return names
}

// find returns the file that stands for a location in the XPDL, which is often the URL that it was once read from.
func (c *catalog) find(from finding.Pos, location string) (string, error) {
	isURL := strings.Contains(location, "://")
	if !isURL {
		file := path.Join(path.Dir(from.File), slashed(location))
		if _, err := c.files.ReadFile(file); err == nil {
			return file, nil
		}
	}
	base, candidates := baseName(location), append(c.configuredFiles(), c.files.list(".", searchDepth)...)
	for _, name := range []string{base, base + ".wsdl", stem(base) + ".wsdl"} {
		i := slices.IndexFunc(candidates, func(file string) bool { return strings.EqualFold(path.Base(file), name) })
		if i >= 0 && (name == base || !hasExtension(base, ".xsd")) {
			return candidates[i], nil
		}
	}
	if isURL {
		return "", fmt.Errorf("%s is not in the folder, and loading is offline; run `castile wsdl fetch %s` there", base, location)
	}
	return "", fmt.Errorf("%s is not in the folder; copy it there, or run `castile wsdl fetch URL`", location)
}

// serviceFor returns the service with that WSDL, on that port if there is a choice. It adds one if there is none.
func (c *catalog) serviceFor(from finding.Pos, file, port string) (*Service, error) {
	offer, err := c.offerOf(file, port)
	if err != nil {
		return nil, err
	}
	var fallback *Service
	for _, service := range c.Services {
		if o, ok := service.offer.(*soapOffer); ok && o.file == file {
			if o.port == offer.port {
				return service, nil
			}
			if fallback == nil && slices.Contains(c.configured, service) {
				fallback = service
			}
		}
	}
	if fallback != nil {
		return fallback, nil
	}
	name := serviceName(file, func(name string) bool { return c.Service(name) != nil || c.broken[name] })
	service := &Service{Name: name, Kind: SOAP, Pos: from, offer: offer}
	c.Services = append(c.Services, service)
	return service, nil
}
