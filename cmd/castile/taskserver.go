package main

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"castile/domain"
	"castile/gateway"
	"castile/project"
)

func init() { register("task-server", running, "Run a department's task server.", &taskServerVerb{}) }

type taskServerVerb struct {
	File      string     `arg:"" optional:"" help:"The services that it offers, with their connections."`
	TokenFile string     `placeholder:"FILE" help:"Holds the token from castile servers add. By default the token is CASTILE_JOIN_TOKEN."`
	DB        string     `env:"CASTILE_TASK_DB" placeholder:"URL" help:"Its own SQLite file, or postgres://user@host/database. By default its id, with .db added."`
	Listen    string     `placeholder:"ADDR" help:"Serve its people's worklists, /healthz and /metrics here. By default no port opens."`
	BrokerCA  string     `name:"broker-ca" placeholder:"FILE" help:"The authorities of the broker's certificate, if neither the token nor the system has them."`
	LogLevel  slog.Level `env:"CASTILE_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
	LogFormat string     `env:"CASTILE_LOG_FORMAT" enum:"text,json" default:"text" help:"text or json."`

	dataFlags
	deskFlags
}

func (*taskServerVerb) Help() string {
	return `Its database records which calls were sent: keep it, and never start from a copy or a backup.
SIGTERM or Ctrl-C lets the calls under way finish, then stops.

Examples:
  castile servers add warehouse > warehouse.token
  castile task-server warehouse.yaml --token-file warehouse.token
  castile task-server --token-file legal.token --data-node legal=postgres://castile@db.example.com/contracts`
}

func (c *taskServerVerb) Run(ctx context.Context) (err error) {
	config := gateway.TaskServerConfig{Database: c.DB, Listen: c.Listen, BrokerCA: c.BrokerCA}
	if config.Token, err = c.token(); err != nil {
		return unusable(err)
	}
	if err := c.apply(&config.Desk); err != nil {
		return unusable(err)
	}
	if config.Data, err = c.nodes(); err != nil {
		return unusable(err)
	}
	if c.DB == "" {
		config.Database = config.Token.Bus.Node() + ".db"
	}
	if c.File != "" {
		if config.Department, err = project.LoadDepartment(c.File, os.LookupEnv); err != nil {
			return unusable(err)
		}
	}
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if config.Log = slog.New(slog.NewTextHandler(os.Stderr, options)); c.LogFormat == "json" {
		config.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return gateway.RunTaskServer(ctx, config)
}

func (c *taskServerVerb) token() (domain.Token, error) {
	text := os.Getenv("CASTILE_JOIN_TOKEN")
	if c.TokenFile != "" {
		saved, err := os.ReadFile(c.TokenFile)
		if err == nil {
			text, _, err = transform.String(unicode.BOMOverride(transform.Nop), string(saved))
		}
		if err != nil {
			return domain.Token{}, err
		}
	} else if text == "" {
		return domain.Token{}, errors.New("a task server needs the token that castile servers add prints; give it in CASTILE_JOIN_TOKEN or --token-file")
	}
	return domain.ParseToken(text)
}
