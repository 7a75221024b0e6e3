//go:build postgres

package upload_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"

	"github.com/tabstep/tabstep/server/upload"
)

func TestConcurrentChangesAndRepeatsCountOnce(t *testing.T) {
	a := startApp(t)
	// Writes without a temporary key must work without this table.
	a.exec(`DROP TABLE tabstep_keys`)
	var senders sync.WaitGroup
	for i := range 40 {
		sent := write(updateItem(fmt.Sprintf(`"changes":{"votes":{"increment":"1"},"tags":{"add":["%d"]},"doc":{"merge":{"%[1]d":1}}}`, i)))
		for range 2 {
			senders.Go(func() { a.answer(http.StatusOK, sent) })
		}
	}
	senders.Wait()
	assert.Equal(t, "(9007199254741032,40,40)", a.text(`SELECT (votes, cardinality(tags), (SELECT count(*) FROM json_each(doc))) FROM items`))
}

func TestOnlyOneOfConcurrentExpectationsIsMet(t *testing.T) {
	a := startApp(t)
	// The pause keeps each write's transaction open while the others look at the row.
	a.exec(`CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.1); RETURN NEW; END $$;
		CREATE TRIGGER pause AFTER UPDATE ON items FOR EACH ROW EXECUTE FUNCTION pause()`)
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() { a.post(write(updateItem(`"values":{"title":"taken"},"expect":{"title":"one"}`))) })
	}
	senders.Wait()
	assert.Equal(t, "(4,3)", a.text(`SELECT (count(*), count(refusal)) FROM tabstep_writes`))
}

func TestModifiersAndDomainsLimitOnlyTheResult(t *testing.T) {
	a := startApp(t)
	a.answer(http.StatusOK, write(
		updateItem(`"changes":{"price":{"increment":"1500.005"},"stock":{"increment":-4},"tags":{"add":["b","a","b"]}}`),
		updateItem(`"changes":{"tags":{"remove":["about","b"]}},"expect":{"stock":1,"doc":null,"spot":null}`)))
	assert.Equal(t, "(501.01,1,{a})", a.text(`SELECT (price, stock, tags) FROM items`))
}

func TestRefusalsNameTheirCause(t *testing.T) {
	a := startApp(t)
	a.exec(`UPDATE items SET doc = '[1]'`)
	for bad, want := range map[string]string{
		updateItem(`"changes":{"title":{"increment":1}}`):            `cannot increment the column "title"`,
		updateItem(`"changes":{"votes":{"add":[1]}}`):                `cannot add elements of the column "votes"`,
		updateItem(`"changes":{"tags":{"merge":{}}}`):                `cannot merge into the column "tags"`,
		updateItem(`"changes":{"doc":{"merge":{}}}`):                 "not an object",
		updateItem(`"changes":{"tags":{"add":["long"]}}`):            "too long",
		updateItem(`"changes":{"stock":{"increment":-5}}`):           "positive",
		updateItem(`"changes":{"votes":{"increment":"1); --"}}`):     "invalid input",
		updateItem(`"changes":{"votes":{"increment":"\u0000"}}`):     "0x00",
		updateItem(`"changes":{"id":{"increment":1}}`):               `cannot write to the column "id"`,
		updateItem(`"changes":{"secret":{"increment":1}}`):           `cannot write to the column "secret"`,
		updateItem(`"values":{"secret":"x"}`):                        `cannot write to the column "secret"`,
		updateItem(`"values":{"list":1}`):                            "foreign key",
		updateItem(`"expect":{"secret":null}`):                       `cannot expect a value of the column "secret"`,
		updateItem(`"expect":{"doc":[1]}`):                           "only be expected to be null",
		updateItem(`"expect":{"spot":"(1,2)"}`):                      "can compare",
		updateItem(`"expect":{"title":"two"}`):                       `"title" does not have the expected value`,
		op("delete", "items", `{"id":9}`, `"expect":{"title":null}`): "is gone",
		op("update", "lists", `{"id":"9"}`, `"values":{}`):           "is gone",
		op("upsert", "lists", `{"id":"9"}`, `"values":{}`):           "is gone",
		op("insert", "lists", `{"id":"9"}`, `"values":{"id":"9"}`):   "the server sets the key",
		op("insert", "items", `{"id":-1}`, `"values":{}`):            "does not set the key",
		op("delete", "items", `{"title":"one"}`, `"values":{}`):      "the key must be",
		op("delete", "tabstep_writes", `{"id":1}`, `"values":{}`):    "cannot write to the collection",

		updateItem(`"values":{"list":-1},"refs":{"list":{"collection":"lists","column":"id"}}`): "no temporary key",
	} {
		sent := write(op("insert", "items", `{"id":2}`, `"values":{"id":2}`), bad)
		reason := a.answer(http.StatusUnprocessableEntity, sent)
		assert.Contains(t, reason, want)
		assert.Equal(t, reason, a.answer(http.StatusUnprocessableEntity, sent))
	}
	assert.Equal(t, "1", a.text(`SELECT count(*) FROM items`))
}

func TestRealKeysReachAuthorizeAndEveryRepeat(t *testing.T) {
	a := startApp(t)
	var seen []string
	a.Authorize = func(_ context.Context, _ pgx.Tx, user string, op upload.Op) error {
		seen = append(seen, fmt.Sprintf("%s %s", user, op.Values))
		return nil
	}
	sent := write(
		op("insert", "lists", `{"id":"-7"}`, `"values":{}`),
		op("upsert", "lists", `{"id":-7}`, `"values":{"title":"mine"}`),
		updateItem(`"values":{"list":"-7"},"refs":{"list":{"collection":"lists","column":"id"}}`))
	first := a.answer(http.StatusOK, sent)
	assert.Contains(t, first, `"keys":[{"collection":"lists","from":{"id":"-7"},"to":{"id":"9007199254740993"}}]`)
	assert.Equal(t, first, a.answer(http.StatusOK, sent))
	assert.Equal(t, []string{`ann map[]`, `ann map[id:"9007199254740993" title:"mine"]`, `ann map[id:1 list:"9007199254740993"]`}, seen)
	assert.Equal(t, "mine", a.text(`SELECT lists.title FROM items JOIN lists ON lists.id = list`))
}

func TestAnActionRunsInPlaceOfTheOps(t *testing.T) {
	a := startApp(t)
	a.Authorize = nil
	a.Actions = map[string]upload.Action{
		"rename": func(ctx context.Context, tx pgx.Tx, call upload.ActionCall) ([]upload.KeyChange, error) {
			_, err := tx.Exec(ctx, `UPDATE items SET title = title || $1`, fmt.Sprintf(" %s %s %s", call.User, call.Args, call.Meta))
			return []upload.KeyChange{{Collection: "lists", From: call.Ops[0].Key, To: upload.Fields{"id": call.Args}}}, err
		},
		"refuse": func(context.Context, pgx.Tx, upload.ActionCall) ([]upload.KeyChange, error) {
			return nil, fmt.Errorf("wrapped: %w", upload.Refusal("not\x00yours"))
		},
	}
	call := func(action string) string {
		return fmt.Sprintf(`{"v":2,"id":%q,"action":%[1]q,"args":5,"meta":6,"ops":[%s]}`, action, op("insert", "lists", `{"id":-1}`, `"values":{}`))
	}
	for range 2 {
		assert.Contains(t, a.answer(http.StatusOK, call("rename")), `"to":{"id":5}`)
		assert.Equal(t, "not\uFFFDyours", a.answer(http.StatusUnprocessableEntity, call("refuse")))
	}
	assert.Equal(t, `there is no action "constructor"`, a.answer(http.StatusUnprocessableEntity, call("constructor")))
	assert.Equal(t, `("one ann 5 6",0)`, a.text(`SELECT (title, (SELECT count(*) FROM lists)) FROM items`))
}

func TestABatchEndsAtAFailureThatMayPass(t *testing.T) {
	a := startApp(t)
	errBusy := errors.New("busy")
	a.Authorize = func(_ context.Context, _ pgx.Tx, _ string, op upload.Op) error {
		if op.Op == "delete" {
			return errBusy
		}
		return nil
	}
	batch := func(bodies ...string) string { return " [" + strings.Join(bodies, ",") + "]" }
	plain := body(1, "plain", op("insert", "items", `{"id":2}`, `"values":{"title":"two"}`))
	failing := write(op("delete", "items", `{"id":1}`, `"values":{}`))
	last := write(updateItem(`"values":{"title":"late"}`))
	answer := a.answer(http.StatusOK, batch(plain, `7`, write(updateItem(`"expect":{"title":null}`)), plain, failing, last))
	assert.Regexp(t, `^\[{"txid":\d+},{"rejected":"a write must[^"]+"},{"rejected":"the column.+"},{"txid":\d+}\]$`, answer)
	assert.Equal(t, "try again later", a.answer(http.StatusServiceUnavailable, batch(failing, last)))
	assert.Equal(t, []error{errBusy, errBusy}, a.failures)
	assert.Equal(t, "{one,two}", a.text(`SELECT array_agg(title ORDER BY id) FROM items`))

	assert.Equal(t, `[]`, a.answer(http.StatusOK, batch()))
	large := write(updateItem(`"values":{"title":"` + strings.Repeat("x", 1<<20) + `"}`))
	assert.Contains(t, a.answer(http.StatusUnprocessableEntity, large), "larger than")
	assert.JSONEq(t, `[{"rejected":"the write is larger than 1048576 bytes"}]`, a.answer(http.StatusOK, batch(large)))
	a.Authenticate = func(*http.Request) string { return "" }
	a.answer(http.StatusUnauthorized, batch(last))
}
