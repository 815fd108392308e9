package soap

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"time"

	"castile/adapters/wss"
	"castile/gateway/access"
	"castile/wsdl"
)

// maxTokenOffset is how much of a request is read before its sender is known.
const maxTokenOffset = 64 << 10

var securityHeader = xml.Name{Space: wss.Namespace, Local: "Security"}

// signInByToken identifies a caller by the WS-Security UsernameToken in their envelope.
func (x *exchange) signInByToken() (access.User, error) {
	start, _ := x.readBody(min(maxTokenOffset, x.MaxBodyBytes))
	envelope, charset := rootPart(start, x.r.Header.Get("Content-Type"))
	token, err := wss.ReadToken(envelope, charset, time.Now())
	switch {
	case errors.Is(err, wss.ErrNoToken) || err != nil && !bytes.Contains(envelope, []byte("UsernameToken")):
		return access.User{}, x.unauthorised(access.ErrNoCredentials)
	case err != nil:
		return access.User{}, securityFault("InvalidSecurityToken", err)
	case token.Digest:
		return access.User{}, securityFault("UnsupportedSecurityToken",
			errors.New("passwords are stored hashed, so a digest cannot be checked; send PasswordText over TLS"))
	}
	user, err := x.Users.SignInWithPassword(x.r, token.Username, token.Password)
	if err != nil {
		return user, securityFault("FailedAuthentication", err)
	}
	return user, nil
}

// rootPart returns what there is of the envelope at the start of a body.
func rootPart(start []byte, contentType string) (envelope []byte, charset string) {
	_, parameters, _ := mime.ParseMediaType(contentType)
	if parameters["boundary"] == "" {
		return start, parameters["charset"]
	}
	part, err := multipart.NewReader(bytes.NewReader(start), parameters["boundary"]).NextPart()
	if err != nil {
		return nil, ""
	}
	envelope, _ = io.ReadAll(part) // it may be cut short
	_, parameters, _ = mime.ParseMediaType(part.Header.Get("Content-Type"))
	return envelope, parameters["charset"]
}

func securityFault(code string, err error) error {
	return &wsdl.Fault{Code: wsdl.ClientFault, Subcodes: []xml.Name{{Space: wss.Namespace, Local: code}}, Message: err.Error()}
}

func (x *exchange) unauthorised(err error) error {
	return refusal(access.Challenge(x.w.Header(), err), err)
}
