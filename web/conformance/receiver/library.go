package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tabstep/tabstep/server/upload"
	example "github.com/tabstep/tabstep/web/examples/upload"
)

// libraryHandler has the same rules and actions as the library in main.mjs.
func libraryHandler(pool *pgxpool.Pool, tables []byte) (http.Handler, error) {
	handler := upload.Handler{
		Pool:         pool,
		Authenticate: authenticate,
		Authorize:    watchAndAuthorize,
		Actions: map[string]upload.Action{
			"record":  recordAction,
			"refuse":  refuseAction,
			"fail":    failAction,
			"addItem": addItemAction,
			"addList": addListAction,
		},
		ConstraintMessages: map[string]string{"one_name": "That name is taken.", "short_name": "That name is too long."},
	}
	err := json.Unmarshal(tables, &handler.Tables)
	return handler, err
}

func watchAndAuthorize(ctx context.Context, tx pgx.Tx, user string, op upload.Op) error {
	if user == "watched" {
		changed := slices.AppendSeq([]string{}, maps.Keys(op.Changes))
		expect := upload.Fields{}
		maps.Copy(expect, op.Expect)
		if err := record(ctx, tx, map[string]any{"values": op.Values, "changed": changed, "expect": expect}); err != nil {
			return err
		}
	}
	err := authorize(ctx, tx, user, example.Op{Collection: op.Collection, Op: op.Op, Key: op.Key, Values: op.Values})
	if refusal, ok := errors.AsType[example.Refusal](err); ok {
		return upload.Refusal(refusal)
	}
	return err
}

func record(ctx context.Context, tx pgx.Tx, call map[string]any) error {
	_, err := tx.Exec(ctx, `INSERT INTO calls (call) VALUES ($1)`, call)
	return err
}

func recordAction(ctx context.Context, tx pgx.Tx, call upload.ActionCall) ([]upload.KeyChange, error) {
	keys := []upload.Fields{}
	for _, op := range call.Ops {
		keys = append(keys, op.Key)
	}
	return nil, record(ctx, tx, map[string]any{"user": call.User, "args": call.Args, "meta": call.Meta, "keys": keys})
}

func refuseAction(ctx context.Context, tx pgx.Tx, call upload.ActionCall) ([]upload.KeyChange, error) {
	var reason upload.Refusal
	if err := json.Unmarshal(call.Args, &reason); err != nil {
		return nil, err
	}
	return nil, errors.Join(record(ctx, tx, nil), reason)
}

func failAction(ctx context.Context, tx pgx.Tx, _ upload.ActionCall) ([]upload.KeyChange, error) {
	return nil, errors.Join(record(ctx, tx, nil), errors.New("a secret of the server"))
}

func addItemAction(ctx context.Context, tx pgx.Tx, call upload.ActionCall) ([]upload.KeyChange, error) {
	const insert = `INSERT INTO items (id, label, parent) VALUES (1, $1::json->>'label', ($1->>'parent')::int4)`
	_, err := tx.Exec(ctx, insert, call.Args)
	return nil, err
}

func addListAction(ctx context.Context, tx pgx.Tx, call upload.ActionCall) ([]upload.KeyChange, error) {
	key := upload.KeyChange{Collection: "lists", From: call.Ops[0].Key}
	err := tx.QueryRow(ctx, `INSERT INTO lists DEFAULT VALUES RETURNING json_build_object('id', id)`).Scan(&key.To)
	return []upload.KeyChange{key}, err
}
