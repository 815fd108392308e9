package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"castile/gateway"
)

func init() {
	register("data-node", running, "Run a department's data node on its own.", &dataNodeVerb{})
}

// dataFlags holds the flag of the verbs that can run data nodes beside their other work.
type dataFlags struct {
	DataNode []string `env:"CASTILE_DATA_NODES" sep:" " placeholder:"NAME[=URL]" help:"A data node that runs here, with its own SQLite file or postgres:// database. Repeat it for each."`
}

func (f dataFlags) nodes() (gateway.DataNodes, error) {
	nodes := gateway.DataNodes{}
	for _, given := range f.DataNode {
		name, database, _ := strings.Cut(given, "=")
		if _, twice := nodes[name]; twice || name == "" || strings.ContainsAny(name, ":/") {
			return nil, errors.New("--data-node takes each department's id once, as in D1 or D1=postgres://user@host/database")
		}
		nodes[name] = database
	}
	return nodes, nil
}

type dataNodeVerb struct {
	Node      string     `arg:"" help:"The department whose data node it is."`
	DB        string     `env:"CASTILE_DATA_DB" placeholder:"URL" help:"Its SQLite file, or postgres://user@host/database. By default its name, with .data.db added."`
	TokenFile string     `placeholder:"FILE" help:"Holds the token from castile servers add. By default the token is CASTILE_JOIN_TOKEN."`
	Journal   string     `placeholder:"URL" help:"The database of the calls that it has taken. By default the token's id, with .db added."`
	Listen    string     `placeholder:"ADDR" help:"Serve /healthz and /metrics here. By default no port opens."`
	BrokerCA  string     `name:"broker-ca" placeholder:"FILE" help:"The authorities of the broker's certificate, if neither the token nor the system has them."`
	LogLevel  slog.Level `env:"CASTILE_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
	LogFormat string     `env:"CASTILE_LOG_FORMAT" enum:"text,json" default:"text" help:"text or json."`
}

func (*dataNodeVerb) Help() string {
	return `It joins as a task server that offers nothing else. Add it under the id data- and the department's, in lower case.

Examples:
  castile servers add data-legal > legal-data.token
  castile data-node legal --token-file legal-data.token --db postgres://castile@db.legal.example.com/contracts`
}

func (c *dataNodeVerb) Run(ctx context.Context) error {
	server := taskServerVerb{TokenFile: c.TokenFile, DB: c.Journal, Listen: c.Listen, BrokerCA: c.BrokerCA, LogLevel: c.LogLevel, LogFormat: c.LogFormat,
		dataFlags: dataFlags{[]string{c.Node + "=" + c.DB}}}
	return server.Run(ctx)
}
