package main

import (
	"errors"

	"castile/gateway"
)

type domainFlags struct {
	Broker       string `env:"CASTILE_BROKER" placeholder:"URL" help:"Reach task servers through this NATS or RabbitMQ, not the embedded broker."`
	BrokerCA     string `name:"broker-ca" placeholder:"FILE" help:"The authorities of its certificate, if they are not the system's."`
	BrokerListen string `env:"CASTILE_BROKER_LISTEN" placeholder:"ADDR" help:"Where the embedded broker listens. By default 127.0.0.1:7422, once there is a task server."`
	BrokerDir    string `placeholder:"DIR" help:"Where it keeps its queues. By default the SQLite file's name with .broker added, or castile.db.broker."`
	BrokerCert   string `placeholder:"FILE" help:"Its PEM certificate. By default it makes one, which tokens pin."`
	BrokerKey    string `placeholder:"FILE" help:"That certificate's key."`
}

func (f domainFlags) apply(config *gateway.DomainsConfig) error {
	if f.Broker != "" && f.BrokerListen+f.BrokerDir+f.BrokerCert+f.BrokerKey != "" {
		return errors.New("--broker replaces the embedded broker; leave out --broker-listen, --broker-dir, --broker-cert and --broker-key")
	}
	*config = gateway.DomainsConfig{BrokerURL: f.Broker, BrokerCA: f.BrokerCA, Listen: f.BrokerListen, Dir: f.BrokerDir, CertFile: f.BrokerCert, KeyFile: f.BrokerKey}
	return nil
}
