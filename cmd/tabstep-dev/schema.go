package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"

	"github.com/tabstep/tabstep/server/devserver/declarations"
)

const schemaUsage = "tabstep-dev schema --postgres URL [--schema NAME]... [--table NAME]... [--omit TABLE.COLUMN]... " +
	"[--camel-case] [--url URL] [--out FILE] [--upload-tables FILE]"

// schemaOptions holds the flags of "tabstep-dev schema".
type schemaOptions struct {
	selection                         declarations.Selection
	database, shapeURL                string
	collectionsFile, uploadTablesFile string
	camelCase                         bool
}

// runSchemaCommand runs "tabstep-dev schema", and returns its exit code.
func runSchemaCommand(ctx context.Context, args []string, out, stderr io.Writer) int {
	var opts schemaOptions
	flags := opts.flagSet(stderr)
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case opts.database == "" || flags.NArg() > 0:
		// A stray argument is not quoted, since it may well be the URL with its password.
		fmt.Fprintln(stderr, "tabstep-dev: schema needs --postgres, and takes only flags: "+schemaUsage)
		return 2
	case opts.collectionsFile != "" && filepath.Clean(opts.collectionsFile) == filepath.Clean(opts.uploadTablesFile):
		fmt.Fprintln(stderr, "tabstep-dev: --out and --upload-tables each need a file of their own")
		return 2
	}

	tables, err := declarations.Read(ctx, opts.database, opts.selection)
	if err == nil {
		schema := declarations.NewSchema(tables, opts.naming())
		for _, omission := range schema.Omissions {
			fmt.Fprintln(stderr, "tabstep-dev:", omission)
		}
		if schema.IsEmpty() {
			return 1
		}
		err = opts.writeModules(schema, out)
	}
	if err != nil {
		fmt.Fprintln(stderr, "tabstep-dev:", err)
		return 1
	}
	return 0
}

func (opts *schemaOptions) flagSet(stderr io.Writer) *flag.FlagSet {
	flags := flag.NewFlagSet("schema", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, "Usage: "+schemaUsage+"\n\nWrites TypeScript declarations of the tables in public, or of those that are chosen.\n")
		flags.PrintDefaults()
	}
	flags.StringVar(&opts.database, "postgres", "", "read the catalogue of the database at `url`; nothing there is changed")
	flags.StringVar(&opts.shapeURL, "url", "/v1/shape", "the shape endpoint's `url`, as the app reaches it")
	flags.StringVar(&opts.collectionsFile, "out", "", "write the declarations to this `file` (default: standard output)")
	flags.StringVar(&opts.uploadTablesFile, "upload-tables", "", "also write the tables for createUploadHandler to this `file`")
	flags.BoolVar(&opts.camelCase, "camel-case", false, "name collections, columns and relations as in listId, not list_id")
	appendTo := func(names *[]string) func(string) error {
		return func(name string) error {
			*names = append(*names, name)
			return nil
		}
	}
	flags.Func("schema", "declare the tables of the schema with this `name`; may be repeated", appendTo(&opts.selection.Schemas))
	flags.Func("table", "declare the table with this `name` or schema.name; may be repeated", appendTo(&opts.selection.Tables))
	flags.Func("omit", "leave out this `table.column` or schema.table.column; may be repeated", appendTo(&opts.selection.OmittedColumns))
	return flags
}

func (opts *schemaOptions) naming() declarations.Naming {
	if opts.camelCase {
		return declarations.CamelCase
	}
	return declarations.AsInPostgres
}

// writeModules writes each module to its file. Declarations that have none go to out.
func (opts *schemaOptions) writeModules(schema declarations.Schema, out io.Writer) error {
	collections := schema.Collections(opts.shapeURL)
	var files []generatedFile
	if opts.collectionsFile != "" {
		files = append(files, generatedFile{opts.collectionsFile, collections})
	}
	if opts.uploadTablesFile != "" {
		files = append(files, generatedFile{opts.uploadTablesFile, schema.UploadTables()})
	}
	err := writeGenerated(files)
	if err == nil && opts.collectionsFile == "" {
		_, err = io.WriteString(out, collections)
	}
	return err
}
