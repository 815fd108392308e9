package main

import (
	"os"

	"castile/gateway"
)

type peopleFlags struct{}

func (peopleFlags) apply(config *gateway.PeopleConfig) error {
	config.AdminPassword = os.Getenv("CASTILE_ADMIN_PASSWORD")
	return nil
}
