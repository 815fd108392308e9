package main

import (
	"fmt"

	"castile/project"
)

func init() {
	register("init", building, "Write a castile.yaml with an entry for every step that lacks a binding.", &initCommand{})
}

type initCommand struct {
	Files []string `arg:"" name:"file" help:"XPDL files of one folder, or the folder, and any WSDL files kept elsewhere."`
	Print bool     `help:"Print the file instead of saving it."`
}

func (*initCommand) Help() string {
	return `If castile.yaml exists, only what it does not mention is added, and none of its lines changes.

Examples:
  castile init order.xpdl
  castile init order.xpdl ../contracts/erp.wsdl
  castile init orders/ --print`
}

func (c *initCommand) Run() error {
	draft, err := project.Init(c.Files...)
	if err != nil {
		return unusable(err)
	}
	if c.Print {
		_, err = fmt.Print(draft.Text)
		return err
	}
	if err := draft.Save(); err != nil {
		return err
	}
	_, err = fmt.Println(draft.Summary())
	return err
}
