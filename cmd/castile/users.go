package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"castile/gateway/access"
	"castile/gateway/client"
	"castile/gateway/rest"
	"castile/people/org"
)

func init() {
	register("users", operating, "Manage who may sign in, and what they may do.", &usersVerb{})
}

type usersVerb struct {
	List     usersList     `cmd:"" default:"withargs" help:"List users."`
	Set      usersSet      `cmd:"" help:"Add or change a user."`
	Remove   usersRemove   `cmd:"" help:"Remove a user."`
	Me       usersMe       `cmd:"" help:"Print one's own rights, roles and domains."`
	Password usersPassword `cmd:"" help:"Change one's own password."`
	Absent   usersAbsent   `cmd:"" help:"Say who stands in for a user, and when."`
}

func (*usersVerb) Help() string { return (*usersSet)(nil).Help() }

type usersList struct{ remote }

func (*usersList) Help() string {
	return `Examples:
  castile users`
}

func (c *usersList) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"users"}}, func(users rest.Page[access.User]) { printUsers(users.Items...) })
	return err
}

func printUsers(users ...access.User) {
	printTable("NAME RIGHTS ROLES DOMAINS EMAIL", users, func(u access.User) []string {
		return []string{u.Name, strings.Trim(fmt.Sprint(u.Rights), "[]"), strings.Join(u.Roles, ", "), strings.Join(u.Domains, ", "), u.Email}
	})
}

type usersSet struct {
	Name          string  `arg:"" help:"The user."`
	Rights        *string `placeholder:"RIGHT,..." help:"Any of administer, operate, start and work, beside those of the roles."`
	Roles         *string `placeholder:"ROLE,..." help:"Roles of the organisation."`
	Department    *string `placeholder:"ID" help:"A department of the organisation."`
	Email         *string `placeholder:"ADDRESS" help:"Where they are told of incidents."`
	PasswordStdin bool    `xor:"password" help:"Read a new password from standard input."`
	NewPassword   bool    `xor:"password" help:"Make up a new password and print it."`
	remote
}

func (*usersSet) Help() string {
	return `What is not given stays as it is; --roles "" takes all roles away.

Examples:
  castile users set ann --roles assessor --email ann@example.com
  castile users set webshop --rights start --new-password
  castile users set night-shift --rights operate,work --password-stdin < password.txt`
}

func (c *usersSet) Run(ctx context.Context) error {
	account := access.Account{Rights: splitList[access.Right](c.Rights), Roles: splitList[string](c.Roles), Department: c.Department, Email: c.Email}
	var err error
	if c.PasswordStdin {
		if account.Password, err = readPassword(); err != nil {
			return err
		}
	}
	if c.NewPassword {
		account.Password = rand.Text()
	}
	_, err = ask(ctx, c.remote, client.Request{Method: http.MethodPut, Path: []string{"users", c.Name}, Body: account}, func(u access.User) {
		fmt.Println(u.Name, "may", u.Rights)
	})
	if err == nil && c.NewPassword {
		fmt.Fprintln(os.Stderr, "Password:", account.Password)
	}
	return err
}

func readPassword() (string, error) {
	typed, err := io.ReadAll(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", unusable(err)
	}
	password := strings.TrimRight(string(typed), "\r\n")
	if password == "" {
		return "", unusable(errors.New("standard input held no password"))
	}
	return password, nil
}

type usersPassword struct{ remote }

func (*usersPassword) Help() string {
	return `The current password comes from CASTILE_PASSWORD, and the new one from standard input.

Examples:
  castile users password --user ann < password.txt`
}

func (c *usersPassword) Run(ctx context.Context) (err error) {
	change := rest.PasswordChange{Current: os.Getenv("CASTILE_PASSWORD")}
	if change.New, err = readPassword(); err == nil {
		_, err = ask(ctx, c.remote, client.Request{Method: http.MethodPut, Path: []string{"me", "password"}, Body: change}, func(struct{}) {})
	}
	return err
}

// splitList keeps a flag that was not given, which is nil, apart from one that is empty.
func splitList[T ~string](flag *string) []T {
	if flag == nil {
		return nil
	}
	items := []T{}
	for item := range strings.SplitSeq(*flag, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, T(item))
		}
	}
	return items
}

type usersRemove struct {
	Name string `arg:"" help:"The user."`
	remote
}

func (*usersRemove) Help() string {
	return `Examples:
  castile users remove webshop`
}

func (c *usersRemove) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Method: http.MethodDelete, Path: []string{"users", c.Name}}, func(struct{}) {})
	return err
}

type usersMe struct{ remote }

func (*usersMe) Help() string {
	return `Examples:
  castile users me --user ann`
}

func (c *usersMe) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"me"}}, func(u access.User) { printUsers(u) })
	return err
}

type usersAbsent struct {
	Name       string `arg:"" optional:"" help:"Who is absent; by default oneself."`
	Substitute string `required:"" xor:"back" placeholder:"USER" help:"Who sees and does their work meanwhile."`
	Back       bool   `required:"" xor:"back" help:"End all their absences."`
	From       string `placeholder:"DATE" help:"The first day; by default now."`
	Until      string `placeholder:"DATE" help:"The last day; by default until --back."`
	remote
}

func (*usersAbsent) Help() string {
	return `It replaces the user's earlier absences.

Examples:
  castile users absent --user ann --substitute bob --from 2027-03-01 --until 2027-03-12
  castile users absent ann --back`
}

func (c *usersAbsent) Run(ctx context.Context) error {
	var body rest.Absences
	if !c.Back {
		body.Absences = []org.Absence{{Substitute: c.Substitute, From: c.From, Until: c.Until}}
	}
	path := []string{"me", "absences"}
	if c.Name != "" {
		path = []string{"users", c.Name, "absences"}
	}
	_, err := ask(ctx, c.remote, client.Request{Method: http.MethodPut, Path: path, Body: body}, func(set rest.Absences) {
		printTable("SUBSTITUTE FROM UNTIL", set.Absences, func(a org.Absence) []string { return []string{a.Substitute, a.From, a.Until} })
	})
	return err
}
