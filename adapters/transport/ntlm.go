package transport

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/Azure/go-ntlmssp"

	"castile/adapters"
	"castile/task"
)

// ntlm authenticates connections rather than requests.
//
// Every leg of the handshake is the real request, and only a 401 leads to the next. An empty stand-in
// would be carried out as well by a server that turns out to ask for no login.
type ntlm struct {
	account   adapters.Account
	negotiate atomic.Bool // the server offers NTLM only under the name Negotiate
}

func (n *ntlm) send(ctx context.Context, x *exchange) (*Response, *task.Outcome) {
	if failure := x.connect(ctx); failure != nil {
		return nil, failure
	}
	if x.conn.authenticated {
		if response, failure := x.roundTrip(ctx); !challenged(response) {
			return response, failure
		}
	}
	negotiate := n.negotiate.Load()
	response, failure := n.greet(ctx, x, negotiate)
	if challenged(response) {
		_, known := offer(response, negotiate)
		if _, other := offer(response, !negotiate); other && !known {
			negotiate = !negotiate
			n.negotiate.Store(negotiate)
			response, failure = n.greet(ctx, x, negotiate)
		}
	}
	if !challenged(response) {
		return response, failure
	}
	return n.answer(ctx, x, negotiate, response)
}

func (n *ntlm) greet(ctx context.Context, x *exchange, negotiate bool) (*Response, *task.Outcome) {
	greeting, err := ntlmssp.NewNegotiateMessage("", "")
	if err != nil {
		return nil, adapters.Failure(task.Refused, "NTLM: %v", err)
	}
	return leg(ctx, x, negotiate, greeting)
}

func (n *ntlm) answer(ctx context.Context, x *exchange, negotiate bool, response *Response) (*Response, *task.Outcome) {
	challenge, _ := offer(response, negotiate)
	if len(challenge) == 0 {
		return response, nil
	}
	if x.conn == nil {
		return nil, adapters.Failure(task.Unsent, "%s closed the connection during the NTLM handshake, which needs keep-alive", x.request.URL.Host)
	}
	proof, err := ntlmssp.NewAuthenticateMessage(challenge, n.account.Username, string(n.account.Password), nil)
	if err != nil {
		return nil, adapters.Failure(task.Unsent, "cannot answer the NTLM challenge of %s: %v", x.request.URL.Host, err)
	}
	response, failure := leg(ctx, x, negotiate, proof)
	if x.conn != nil {
		x.conn.authenticated = response != nil && !challenged(response)
	}
	return response, failure
}

func leg(ctx context.Context, x *exchange, negotiate bool, token []byte) (*Response, *task.Outcome) {
	x.header.Set("Authorization", scheme(negotiate)+" "+base64.StdEncoding.EncodeToString(token))
	return x.roundTrip(ctx)
}

func challenged(r *Response) bool { return r != nil && r.Status == http.StatusUnauthorized }

func scheme(negotiate bool) string {
	if negotiate {
		return "Negotiate"
	}
	return "NTLM"
}

// offer reports whether the response offers the scheme, and with which token.
func offer(r *Response, negotiate bool) (token []byte, offered bool) {
	for _, line := range r.Header.Values("Www-Authenticate") {
		for challenge := range strings.SplitSeq(line, ",") {
			name, text, _ := strings.Cut(strings.TrimSpace(challenge), " ")
			if strings.EqualFold(name, scheme(negotiate)) {
				token, _ = base64.StdEncoding.DecodeString(text) // a damaged one fails as a challenge
				return token, true
			}
		}
	}
	return nil, false
}
