package rest

import "castile/gateway/access"

// People is what the routes for users and their work serve.
type People struct {
	Users *access.Directory
}

func (a *api) peopleRoutes() {
	a.userRoutes()
	a.taskRoutes()
}
