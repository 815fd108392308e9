package project

import (
	"cmp"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"castile/engine/model"
	"castile/expr"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/value"
	"castile/wsdl"
)

// An Endpoint serves an existing WSDL, some of whose operations processes implement.
type Endpoint struct {
	Name, Path   string
	Pos          finding.Pos
	Contract     *wsdl.Contract
	Port         string // "" is every port
	OneWayStatus int    // 202 or 200
	// Operations is keyed by wsdl.Operation.ID.
	Operations map[string]*Implementation
}

// An Implementation is how a process stands behind an operation.
type Implementation struct {
	Process *model.Process
	// Input gives the process's input, and Key what makes a request a duplicate. They read `request` and `headers`.
	// Key may be nil.
	Input, Key *expr.Program
	// Output gives the reply. It reads the process's output parameters by name, and is nil if the operation is one-way.
	Output *expr.Program
	Faults []DeclaredFault // in the order written
}

// A DeclaredFault is the fault of the WSDL that is sent when the process fails with the exception On.
type DeclaredFault struct {
	Name, On string
	// Detail reads `fault`, and the process's data by name. It is never nil.
	Detail *expr.Program
}

type endpointSettings struct {
	WSDL, Port, Path string
	OneWayStatus     int
	Operations       *tree.Node
}

type implementationSettings struct {
	Pos                finding.Pos
	Process            string
	Input, Output, Key *model.Source
	Faults             *tree.Node
}

type faultSettings struct {
	Pos    finding.Pos
	On     string
	Detail *model.Source
}

var (
	urlPath = regexp.MustCompile(`^(/[\pL\d._~-]+)+/?$`)
	// ownPaths are the first segments of what the gateway serves itself.
	ownPaths = []string{"api", "healthz", "metrics"}
)

func (c *catalog) readEndpoints() {
	taken := map[string]string{}
	for _, process := range c.Definition.Processes {
		taken["/soap/"+process.ID] = "the process " + process.ID
	}
	for _, service := range c.Services {
		if !service.Publish {
			continue
		}
		if owner := taken["/soap/"+service.Name]; owner != "" {
			c.fail("path-taken", service.Pos, "the service would be published at /soap/%s, where %s is served; rename the service", service.Name, owner)
		}
		taken["/soap/"+service.Name] = "the service " + service.Name
	}
	for _, entry := range c.section("endpoints") {
		endpoint := c.readEndpoint(entry)
		if endpoint == nil {
			continue
		}
		if owner := taken[path.Clean(endpoint.Path)]; owner != "" {
			c.fail("path-taken", endpoint.Pos, "%s is where %s is served; give the endpoint another `path`", endpoint.Path, owner)
		}
		taken[path.Clean(endpoint.Path)] = "the endpoint " + endpoint.Name
		c.Endpoints = append(c.Endpoints, endpoint)
	}
}

func (c *catalog) readEndpoint(entry *tree.Node) *Endpoint {
	at := tree.Join("endpoints", entry.Key)
	settings := endpointSettings{Path: "/soap/" + entry.Key, OneWayStatus: http.StatusAccepted}
	c.Decode(entry, at, &settings)
	if settings.OneWayStatus != http.StatusAccepted && settings.OneWayStatus != http.StatusOK {
		c.Invalid(entry.Get("one_way_status"), tree.Join(at, "one_way_status"), "must be 202 or 200")
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(settings.Path, "/"), "/")
	if !urlPath.MatchString(settings.Path) || path.Clean(settings.Path) != strings.TrimSuffix(settings.Path, "/") || slices.Contains(ownPaths, first) {
		c.Invalid(cmp.Or(entry.Get("path"), entry), tree.Join(at, "path"), "must be a path such as /erp/Orders.asmx, outside /%s", strings.Join(ownPaths, ", /"))
	}
	offer := c.readWSDL(entry, at, settings.WSDL, settings.Port)
	if !c.require(entry, at, "operations") || offer == nil {
		return nil
	}
	endpoint := &Endpoint{
		Name: entry.Key, Path: settings.Path, Pos: c.Pos(entry, at), Contract: offer.wsdl, Port: offer.port,
		OneWayStatus: settings.OneWayStatus, Operations: map[string]*Implementation{},
	}
	at = tree.Join(at, "operations")
	for _, written := range c.Entries(settings.Operations, at) {
		operation, err := offer.operation(written.Key)
		if err != nil {
			c.fail("unknown-operation", c.Pos(written, tree.Join(at, written.Key)), "%v", err)
		} else if implementation := c.readImplementation(written, tree.Join(at, written.Key), operation); implementation != nil {
			endpoint.Operations[operation.ID] = implementation
		}
	}
	return endpoint
}

func (c *catalog) readImplementation(entry *tree.Node, at string, operation *wsdl.Operation) *Implementation {
	var settings implementationSettings
	if c.Decode(entry, at, &settings); !c.require(entry, at, "process") {
		return nil
	}
	process, err := c.Choose(settings.Process)
	if err != nil {
		c.fail("unknown-process", c.Pos(entry.Get("process"), tree.Join(at, "process")), "%v", err)
		return nil
	}
	request := scope{"request": operation.Input.Type(), "headers": headersOf(operation.Input)}
	input := cmp.Or(settings.Input, byName(settings.Pos, "input", "request", operation.Input.Type(), process.Input))
	implementation := &Implementation{Process: process, Input: c.compileIn(request, input, process.Input)}
	if settings.Key != nil {
		implementation.Key = c.compileIn(request, settings.Key, stringType)
	}
	if operation.OneWay() {
		if settings.Output != nil || settings.Faults != nil {
			c.Invalid(entry, at, "is one-way, so it can send no output or fault; remove them")
		}
		return implementation
	}
	output := cmp.Or(settings.Output, byName(settings.Pos, "output", "", process.Output, operation.Output.Type()))
	implementation.Output = c.compileIn(scopeOf(process.Output.Fields), output, operation.Output.Type())
	implementation.Faults = c.readFaults(settings.Faults, tree.Join(at, "faults"), operation, process)
	return implementation
}

var (
	stringType = &value.Type{Kind: value.StringKind}
	faultType  = &value.Type{Kind: value.RecordKind, Fields: []value.Field{
		{Name: "name", Type: stringType}, {Name: "code", Type: stringType}, {Name: "message", Type: stringType}, {Name: "detail"},
	}}
)

func (c *catalog) readFaults(section *tree.Node, sectionPath string, operation *wsdl.Operation, process *model.Process) []DeclaredFault {
	data, declared := scope{"fault": faultType}, map[string]bool{}
	for _, field := range process.Fields {
		data[field.Name] = field.Type
	}
	for _, fault := range operation.Faults {
		declared[fault.Name] = true
	}
	var faults []DeclaredFault
	for _, entry := range c.Entries(section, sectionPath) {
		at, settings := tree.Join(sectionPath, entry.Key), faultSettings{On: entry.Key}
		c.Decode(entry, at, &settings)
		fault := operation.Fault(entry.Key)
		if fault == nil {
			c.fail("unknown-fault", settings.Pos, "%s declares no fault %q%s; name one of its wsdl:fault elements",
				operation.Name, entry.Key, finding.Suggest(entry.Key, slices.Sorted(maps.Keys(declared))))
			continue
		}
		detail := &model.Source{Pos: c.Pos(entry, tree.Join(at, "detail")), Text: "fault.message"}
		if t := fault.Type(); t.Kind == value.RecordKind {
			detail = byName(settings.Pos, "detail", "fault", faultType, t)
		}
		faults = append(faults, DeclaredFault{fault.Name, settings.On, c.compileIn(data, cmp.Or(settings.Detail, detail), fault.Type())})
	}
	return faults
}
