package main

import "castile/gateway"

type domainFlags struct{}

func (domainFlags) apply(*gateway.DomainsConfig) error { return nil }
