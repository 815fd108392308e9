package main

import (
	"fmt"
	"os"
	"time"

	"castile/adapters"
)

// passwordVariable keeps the password out of the command line, which other users can read.
const passwordVariable = "CASTILE_WSDL_PASSWORD"

type loginFlags struct {
	User    string        `placeholder:"NAME" help:"Sign in as this user, with the password in CASTILE_WSDL_PASSWORD."`
	Auth    string        `enum:"basic,ntlm,bearer,wsse,wsse-digest" default:"basic" placeholder:"KIND" help:"basic (the default), ntlm, wsse, wsse-digest, or bearer, whose token is in CASTILE_WSDL_PASSWORD."`
	Cert    string        `placeholder:"FILE" help:"A client certificate, as PEM."`
	Key     string        `placeholder:"FILE" help:"Its key, if not in the same file."`
	CA      string        `name:"ca" placeholder:"FILE" help:"The authority to trust, as PEM."`
	Timeout time.Duration `default:"30s" help:"How long to wait for each answer."`
}

func (f *loginFlags) settings(endpoint string) (adapters.Settings, error) {
	settings := adapters.Settings{Endpoint: endpoint, Timeout: f.Timeout}
	if f.Cert+f.Key+f.CA != "" {
		settings.TLS = &adapters.TLS{Certificate: f.Cert, Key: f.Key, CA: f.CA}
	}
	if !f.signsIn() {
		return settings, nil
	}
	text, set := os.LookupEnv(passwordVariable)
	account := &adapters.Account{Username: f.User, Password: adapters.Secret(text)}
	switch {
	case !set:
		return settings, unusable(fmt.Errorf("put the password or token in the environment variable %s", passwordVariable))
	case f.Auth == "bearer":
		settings.Auth = &adapters.Auth{Bearer: account.Password}
	case f.User == "":
		return settings, unusable(fmt.Errorf("--auth %s needs --user", f.Auth))
	case f.Auth == "basic":
		settings.Auth = &adapters.Auth{Basic: account}
	case f.Auth == "ntlm":
		settings.Auth = &adapters.Auth{NTLM: account}
	default:
		token := &adapters.UsernameToken{Username: f.User, Password: account.Password, Digest: f.Auth == "wsse-digest"}
		settings.WSSecurity = &adapters.WSSecurity{UsernameToken: token}
	}
	return settings, nil
}

func (f *loginFlags) signsIn() bool { return f.User != "" || f.Auth != "basic" }
