package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/tabstep/tabstep/server/devserver/declarations"
)

const schemaUsage = "tabstep-dev schema --postgres URL [--schema NAME]... [--table NAME]... [--url URL]"

// runSchemaCommand runs "tabstep-dev schema", and returns its exit code.
func runSchemaCommand(ctx context.Context, args []string, out, stderr io.Writer) int {
	var selection declarations.Selection
	flags := flag.NewFlagSet("schema", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, "Usage: "+schemaUsage+"\n\nPrints TypeScript declarations of the tables in public, or of those that are chosen.\n")
		flags.PrintDefaults()
	}
	database := flags.String("postgres", "", "read the catalogue of the database at `url`; nothing there is changed")
	shapeURL := flags.String("url", "/v1/shape", "the shape endpoint's `url`, as the app reaches it")
	appendTo := func(names *[]string) func(string) error {
		return func(name string) error {
			*names = append(*names, name)
			return nil
		}
	}
	flags.Func("schema", "declare the tables of the schema with this `name`; may be repeated", appendTo(&selection.Schemas))
	flags.Func("table", "declare the table with this `name` or schema.name; may be repeated", appendTo(&selection.Tables))
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case *database == "" || flags.NArg() > 0:
		// A stray argument is not quoted, since it may well be the URL with its password.
		fmt.Fprintln(stderr, "tabstep-dev: schema needs --postgres, and takes only flags: "+schemaUsage)
		return 2
	}

	tables, err := declarations.Read(ctx, *database, selection)
	if err == nil {
		module, omissions := declarations.Print(tables, *shapeURL)
		for _, omission := range omissions {
			fmt.Fprintln(stderr, "tabstep-dev:", omission)
		}
		if len(omissions) == len(tables) {
			return 1
		}
		_, err = io.WriteString(out, module)
	}
	if err != nil {
		fmt.Fprintln(stderr, "tabstep-dev:", err)
		return 1
	}
	return 0
}
