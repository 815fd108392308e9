package rest

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"castile/engine"
	"castile/engine/model"
	"castile/gateway/access"
	"castile/project/catalog"
	"castile/value"
)

func (a *api) processRoutes() {
	handle(a, route{"listProcesses", http.MethodGet, "/processes", "List the deployed processes", needs(access.Start, access.Operate)}, a.processes)
	handle(a, route{"deploy", http.MethodPost, "/deployments", "Deploy a project, unless its findings hold an error", needs(access.Administer)}, a.deploy)
}

// A Process is the current version of one.
type Process struct {
	ID       string      `json:"id"`
	Name     string      `json:"name,omitempty"`
	Version  int64       `json:"version"`
	Input    []Parameter `json:"input"`
	Output   []Parameter `json:"output"`
	Messages []string    `json:"messages,omitempty" doc:"The messages it can start on or wait for"`
}

// A Parameter is a formal parameter.
type Parameter struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Required bool   `json:"required,omitzero" required:"false"`
}

func (a *api) processes(context.Context, *struct{}) (Page[Process], error) {
	var list Page[Process]
	all := a.Catalog.Deployed()
	for _, id := range slices.Sorted(maps.Keys(all)) {
		p := all[id].Process
		list.Items = append(list.Items, Process{ID: id, Name: p.Name, Version: all[id].Version,
			Input: parameters(p.Input), Output: parameters(p.Output), Messages: engine.Catches(p, model.MessageTrigger)})
	}
	return list, nil
}

func parameters(record *value.Type) []Parameter {
	list := make([]Parameter, len(record.Fields))
	for i, field := range record.Fields {
		list[i] = Parameter{Name: field.Name, Type: field.Type.String(), Required: field.Required}
	}
	return list
}

func (a *api) deploy(ctx context.Context, in *struct{ Body catalog.Upload }) (*catalog.Deployment, error) {
	deployment, err := a.Catalog.Deploy(ctx, in.Body, access.From(ctx).Name)
	if err != nil {
		return nil, err
	}
	a.Engine.Redeployed()
	return deployment, nil
}
