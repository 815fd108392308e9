package gateway

import (
	"context"
	"crypto/tls"
	"net/http"

	"castile/domain/taskserver"
	"castile/gateway/access"
	"castile/gateway/desk"
	"castile/gateway/rest"
)

// DeskConfig says how people reach a task server, beside the passwords and tokens that the centre sends it. All of it is optional.
type DeskConfig struct {
	TLS  *tls.Config
	LDAP *access.LDAP
	OIDC *access.OIDC
}

// maxDeskBody keeps a start or a result well within what the bus carries.
const maxDeskBody = 64 << 20

// openDesk adds the API for a department's people to the routes of a task server that has yet to run.
// The desk works until stop is called.
func openDesk(ctx context.Context, config TaskServerConfig, server *taskserver.Server, routes *http.ServeMux) (stop func(), err error) {
	d, err := desk.Open(ctx, server)
	if err != nil {
		return nil, err
	}
	d.Users.LDAP, d.Users.OIDC = config.Desk.LDAP, config.Desk.OIDC
	api := rest.NewDesk(rest.Config{Log: server.Log, MaxBodyBytes: maxDeskBody}, d)
	gate := &Server{people: people{users: d.Users}}
	routes.Handle(rest.Prefix+"/", http.NewCrossOriginProtection().Handler(gate.signedIn(api)))

	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		d.Run(ctx, config.Listen != "")
		close(stopped)
	}()
	return func() {
		cancel()
		<-stopped
	}, nil
}
