package main

import (
	"context"
	"crypto/rand"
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
)

func init() {
	register("users", operating, "Manage who may sign in, and what they may do.", &usersVerb{})
}

type usersVerb struct {
	List   usersList   `cmd:"" default:"withargs" help:"List users."`
	Set    usersSet    `cmd:"" help:"Add or change a user."`
	Remove usersRemove `cmd:"" help:"Remove a user."`
}

func (*usersVerb) Help() string { return (*usersSet)(nil).Help() }

type usersList struct{ remote }

func (*usersList) Help() string {
	return `Examples:
  castile users`
}

func (c *usersList) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"users"}}, func(users rest.Page[access.User]) {
		printTable("NAME RIGHTS", users.Items, func(u access.User) []string { return []string{u.Name, fmt.Sprint(u.Rights)} })
	})
	return err
}

type usersSet struct {
	Name          string         `arg:"" help:"The user."`
	Rights        []access.Right `required:"" placeholder:"RIGHT" help:"Any of administer, operate, start and work."`
	PasswordStdin bool           `xor:"password" help:"Read a new password from standard input."`
	NewPassword   bool           `xor:"password" help:"Make up a new password and print it."`
	remote
}

func (*usersSet) Help() string {
	return `Examples:
  castile users set webshop --rights start --new-password
  castile users set night-shift --rights operate,work --password-stdin < password.txt`
}

func (c *usersSet) Run(ctx context.Context) error {
	account := rest.Account{Rights: c.Rights}
	if c.PasswordStdin {
		typed, err := io.ReadAll(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)))
		if err != nil {
			return unusable(err)
		}
		account.Password = strings.TrimRight(string(typed), "\r\n")
	}
	if c.NewPassword {
		account.Password = rand.Text()
	}
	_, err := ask(ctx, c.remote, client.Request{Method: http.MethodPut, Path: []string{"users", c.Name}, Body: account}, func(u access.User) {
		fmt.Println(u.Name, "may", u.Rights)
	})
	if err == nil && c.NewPassword {
		fmt.Fprintln(os.Stderr, "Password:", account.Password)
	}
	return err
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
