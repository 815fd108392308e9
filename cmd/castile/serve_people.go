package main

import (
	"errors"
	"os"
	"time"

	"castile/gateway"
	"castile/gateway/access"
	"castile/people/notify"
	"castile/people/org"
)

type peopleFlags struct {
	Org string `group:"People" env:"CASTILE_ORG" placeholder:"FILE" help:"Apply this organisation at start."`
	directoryFlags

	SMTP        string        `group:"Telling of incidents" name:"smtp" env:"CASTILE_SMTP" placeholder:"URL" help:"smtp://user@host:587 or smtps://user@host:465. The password comes from CASTILE_SMTP_PASSWORD."`
	MailFrom    string        `group:"Telling of incidents" env:"CASTILE_MAIL_FROM" placeholder:"ADDRESS" help:"The sender."`
	Webhook     string        `group:"Telling of incidents" env:"CASTILE_WEBHOOK" placeholder:"URL" help:"Told of every incident, signed with CASTILE_WEBHOOK_SECRET."`
	NotifyEvery time.Duration `group:"Telling of incidents" default:"1m" help:"The least time between two messages to one recipient."`
}

// directoryFlags say which directories vouch for users.
type directoryFlags struct {
	LDAP              string `group:"People" name:"ldap" env:"CASTILE_LDAP" placeholder:"URL" help:"Sign in other users through ldaps://host or ldap://host."`
	LDAPBase          string `group:"People" name:"ldap-base" placeholder:"DN" help:"Where users are."`
	LDAPGroupBase     string `group:"People" name:"ldap-group-base" placeholder:"DN" help:"Where groups are, if elsewhere."`
	LDAPBindDN        string `group:"People" name:"ldap-bind-dn" placeholder:"DN" help:"Who searches. The password comes from CASTILE_LDAP_PASSWORD."`
	LDAPUserAttribute string `group:"People" name:"ldap-user-attribute" placeholder:"uid" help:"What users sign in with, such as sAMAccountName."`

	OIDC            string `group:"People" name:"oidc" env:"CASTILE_OIDC" placeholder:"URL" help:"Take bearer tokens from this issuer."`
	OIDCAudience    string `group:"People" name:"oidc-audience" placeholder:"ID" help:"Whom they must be meant for."`
	OIDCUserClaim   string `group:"People" name:"oidc-user-claim" placeholder:"sub" help:"The claim that names the user."`
	OIDCGroupsClaim string `group:"People" name:"oidc-groups-claim" placeholder:"groups" help:"The claim that lists their groups."`
}

func (f peopleFlags) apply(config *gateway.PeopleConfig) (err error) {
	config.AdminPassword = os.Getenv("CASTILE_ADMIN_PASSWORD")
	if f.Org != "" {
		if config.Organisation, err = readOrganisation(f.Org); err != nil {
			return err
		}
	}
	if config.LDAP, config.OIDC, err = f.directories(); err != nil {
		return err
	}
	config.Notify, err = f.notifying()
	return err
}

func (f directoryFlags) directories() (ldap *access.LDAP, oidc *access.OIDC, err error) {
	if f.LDAP != "" {
		ldap, err = access.NewLDAP(access.LDAPConfig{URL: f.LDAP, Base: f.LDAPBase, GroupBase: f.LDAPGroupBase,
			BindDN: f.LDAPBindDN, BindPassword: os.Getenv("CASTILE_LDAP_PASSWORD"), UserAttribute: f.LDAPUserAttribute})
	}
	if f.OIDC != "" && err == nil {
		oidc, err = access.NewOIDC(access.OIDCConfig{Issuer: f.OIDC, Audience: f.OIDCAudience, UserClaim: f.OIDCUserClaim, GroupsClaim: f.OIDCGroupsClaim})
	}
	return ldap, oidc, err
}

func (f peopleFlags) notifying() (settings notify.Settings, err error) {
	settings = notify.Settings{Webhook: f.Webhook, Every: f.NotifyEvery}
	switch {
	case f.Webhook != "" && !org.IsWebURL(f.Webhook):
		return settings, errors.New("--webhook is not an http:// or https:// URL")
	case f.NotifyEvery <= 0:
		return settings, errors.New("--notify-every must be a time such as 1m")
	case f.SMTP != "":
		settings.Mail, err = notify.NewMailer(f.SMTP, os.Getenv("CASTILE_SMTP_PASSWORD"), f.MailFrom)
	}
	if secret := os.Getenv("CASTILE_WEBHOOK_SECRET"); err == nil && (secret != "" || f.Webhook != "") {
		settings.Signer, err = notify.NewSigner(secret)
	}
	return settings, err
}

// deskFlags say how people reach a task server.
type deskFlags struct {
	TLSCert  string `group:"People" name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate."`
	TLSKey   string `group:"People" name:"tls-key" placeholder:"FILE" help:"Its key."`
	ClientCA string `group:"People" name:"client-ca" placeholder:"FILE" help:"A client certificate from this CA signs in the user that is its common name."`
	directoryFlags
}

func (f deskFlags) apply(config *gateway.DeskConfig) (err error) {
	if config.TLS, err = gateway.LoadTLS(f.TLSCert, f.TLSKey, f.ClientCA); err == nil {
		config.LDAP, config.OIDC, err = f.directories()
	}
	return err
}
