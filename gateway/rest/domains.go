package rest

// Domains is what the routes for task servers and their registry serve.
type Domains struct{}

func (a *api) domainRoutes() {}
