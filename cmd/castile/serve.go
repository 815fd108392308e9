package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"castile/gateway"
	"castile/project"
)

func init() { register("serve", running, "Deploy a project and serve it.", &serveVerb{}) }

const defaultListen = "127.0.0.1:8080"

type serveVerb struct {
	Path     string   `arg:"" optional:"" help:"A project's folder. Without one, what is already deployed is served."`
	DB       string   `env:"CASTILE_DB" default:"castile.db" placeholder:"URL" help:"A SQLite file, or postgres://user@host/database. By default castile.db."`
	Listen   string   `env:"CASTILE_LISTEN" default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where to listen. By default 127.0.0.1:8080."`
	AllowEnv []string `placeholder:"NAME" help:"Variables that projects sent with castile deploy may read."`

	PublicURL  string        `env:"CASTILE_PUBLIC_URL" placeholder:"URL" help:"The address that WSDLs give, behind a proxy."`
	TLSCert    string        `name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate."`
	TLSKey     string        `name:"tls-key" placeholder:"FILE" help:"Its key."`
	ClientCA   string        `name:"client-ca" placeholder:"FILE" help:"A client certificate from this CA signs in the user that is its common name."`
	RunTimeout time.Duration `default:"60s" help:"How long a SOAP caller waits for a process."`
	MaxBody    string        `default:"64MiB" help:"The largest request, after decompression."`
	LogLevel   slog.Level    `env:"CASTILE_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
	LogFormat  string        `env:"CASTILE_LOG_FORMAT" enum:"text,json" default:"text" help:"text or json."`

	dataFlags
	domainFlags
	peopleFlags
}

func (*serveVerb) Help() string {
	return `The first user is admin. Its password is CASTILE_ADMIN_PASSWORD, or else a random one, printed once.
SIGTERM or Ctrl-C lets the calls under way finish, then stops.

Examples:
  castile serve orders/
  castile serve orders/ --db postgres://castile@db.example.com/castile --listen :8080
  castile serve --allow-env ERP_URL,ERP_PASSWORD`
}

func (c *serveVerb) Validate() error {
	if public, err := url.Parse(c.PublicURL); c.PublicURL != "" && (err != nil || public.Host == "" || !strings.HasPrefix(public.Scheme, "http")) {
		return errors.New("--public-url must be a whole URL, such as https://erp.example.com")
	}
	if c.RunTimeout <= 0 {
		return errors.New("--run-timeout must be more than zero")
	}
	return nil
}

func (c *serveVerb) Run(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	return gateway.Run(ctx, config, func(server *gateway.Server) {
		if server.GeneratedPassword != "" {
			fmt.Printf("Sign in as admin. This is shown once; password: %s\n", server.GeneratedPassword)
		}
		config.Log.Info("serving", "url", server.URL)
	})
}

func (c *serveVerb) config() (config gateway.Config, err error) {
	config = gateway.Config{Database: c.DB, Listen: c.Listen, Env: os.LookupEnv, AllowEnv: c.AllowEnv,
		PublicURL: c.PublicURL, RunTimeout: c.RunTimeout}
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if config.Log = slog.New(slog.NewTextHandler(os.Stderr, options)); c.LogFormat == "json" {
		config.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	maxBody, err := humanize.ParseBytes(c.MaxBody)
	if config.MaxBodyBytes = int64(maxBody); err != nil || config.MaxBodyBytes <= 0 {
		return config, unusable(fmt.Errorf("--max-body: %q is not a size such as 64MiB", c.MaxBody))
	}
	if config.TLS, err = gateway.LoadTLS(c.TLSCert, c.TLSKey, c.ClientCA); err != nil {
		return config, unusable(err)
	}
	if err := errors.Join(c.peopleFlags.apply(&config.People), c.domainFlags.apply(&config.Domains)); err != nil {
		return config, unusable(err)
	}
	if config.Data, err = c.nodes(); err != nil || c.Path == "" {
		return config, unusable(err)
	}
	if config.Project, err = loadRunnable(c.Path, project.Options{}); err != nil {
		return config, err
	}
	if file := config.Project.OrganisationFile(); file != "" && config.People.Organisation == nil {
		config.People.Organisation, err = readOrganisation(file)
	}
	return config, err
}
