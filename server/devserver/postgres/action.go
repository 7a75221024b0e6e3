package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tabstep/tabstep/server/upload"
)

// findActionSQL yields the function's name as Postgres quotes it, and whether it returns JSON.
const findActionSQL = `
	SELECT format('%I.%I', n.nspname, p.proname), p.prorettype IN ('json'::regtype, 'jsonb'::regtype)
	FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
	WHERE n.nspname = 'tabstep_actions' AND p.proname::text = $1 AND p.prokind = 'f' AND NOT p.proretset
		AND oidvectortypes(p.proargtypes) = 'jsonb, jsonb'`

// callAction calls the function in the schema tabstep_actions that has the name of the write's action.
func callAction(ctx context.Context, tx pgx.Tx, w upload.Write) (keys []upload.KeyChange, err error) {
	var function string
	var returnsKeys bool
	err = tx.QueryRow(ctx, findActionSQL, w.Action).Scan(&function, &returnsKeys)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("there is no action %q: create a function of that name in the schema tabstep_actions, "+
			"which takes (args jsonb, ops jsonb)", w.Action)
	}
	if err != nil {
		return nil, classifyWriteError(err)
	}
	var result *string
	err = tx.QueryRow(ctx, `SELECT `+function+`($1::jsonb, $2::jsonb)::text`, string(w.Args), w.Ops).Scan(&result)
	if err != nil || !returnsKeys || result == nil {
		return nil, classifyWriteError(err)
	}
	if json.Unmarshal([]byte(*result), &keys) != nil {
		return nil, fmt.Errorf("%s must return NULL or keys: [{collection, from, to}]", function)
	}
	return keys, nil
}
