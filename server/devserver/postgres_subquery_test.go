//go:build postgres

package devserver_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/server/devserver"
)

// startChat starts a server in which ann is a member of channel 1 of three.
func startChat(t *testing.T, config devserver.Config) *database {
	t.Helper()
	return startPostgres(t, config, chatSQL+`
		INSERT INTO members VALUES (1, 'ann'), (2, 'bob');
		INSERT INTO messages (id, channel, author) VALUES (1, 1, 'bob'), (2, 2, 'bob'), (3, 2, 'ann'), (4, 3, NULL)`)
}

// hashNames replaces each hash by a letter, in the order of their first appearance.
type hashNames []string

var hashSyntax = regexp.MustCompile(`[0-9a-f]{32}`)

func (n *hashNames) in(body string) string {
	return hashSyntax.ReplaceAllStringFunc(body, func(hash string) string {
		if !slices.Contains(*n, hash) {
			*n = append(*n, hash)
		}
		return string(rune('A' + slices.Index(*n, hash)))
	})
}

func TestSubqueryMessages(t *testing.T) {
	// With chunks this small, each response has one entry and its offset.
	d := startChat(t, devserver.Config{ChunkBytes: 1})
	log := d.follow(filtered("messages", `author = $1 OR channel IN (SELECT channel FROM members WHERE person = $1)`) +
		"&params[1]=ann&columns=id,body")
	var names hashNames
	expect := func(offset, entry string) {
		t.Helper()
		body := names.in(log.next().body)
		body = regexp.MustCompile(`,\{"headers":\{"control":"up-to-date".*\}\}`).ReplaceAllString(body, "")
		assert.JSONEq(t, "["+entry+"]", body)
		assert.Equal(t, offset, log.offset)
	}
	row := func(id int, value, headers string) string {
		return fmt.Sprintf(`{"key":"\"public\".\"messages\"/\"%d\"","value":{"id":"%[1]d"%s},
			"headers":{"relation":["public","messages"],%s}}`, id, value, headers)
	}
	event := func(name, hash string, at receipt) string {
		return fmt.Sprintf(`{"headers":{"event":%q,"patterns":[{"pos":1,"value":%q}],"txids":[%d]}}`, name, hash, at.TxID)
	}
	placed := func(at receipt, position int) string {
		return fmt.Sprintf(`,"lsn":%q,"op_position":%d,"txids":[%d],"last":true`, at.LSN, position, at.TxID)
	}

	expect("0_0", row(1, `,"body":null`, `"operation":"insert","tags":["1/","/A"],"active_conditions":[false,true]`))
	expect("0_1", row(3, `,"body":null`, `"operation":"insert","tags":["1/","/B"],"active_conditions":[true,false]`))
	log.catchUp()

	at := d.run(`INSERT INTO members VALUES (2, 'ann')`)
	expect("1_0", event("move-in", "B", at))
	expect("1_1", row(2, `,"body":null`, `"operation":"insert","is_move_in":true,"tags":["1/","/B"],"active_conditions":[false,true]`))
	assert.Contains(t, log.next().body, `"control":"snapshot-end","xmin"`)
	assert.Equal(t, "1_2", log.offset)

	// The changed column is not one of the shape's, but the tags must follow it.
	moved := d.run(`UPDATE messages SET channel = 2 WHERE id = 1`)
	expect(moved.LSN+"_0", row(1, "", `"operation":"update","tags":["1/","/B"],"removed_tags":["/A"],"active_conditions":[false,true]`+placed(moved, 0)))

	at = d.run(`DELETE FROM members WHERE channel = 2; DELETE FROM messages WHERE id IN (2, 3)`)
	expect(moved.LSN+"_1", event("move-out", "B", at))
	expect(at.LSN+"_6", row(3, "", `"operation":"delete","tags":["1/","/B"],"active_conditions":[true,false]`+placed(at, 6)))
}

func TestSubqueryMoves(t *testing.T) {
	d := startChat(t, devserver.Config{})
	reader := d.readTagged(filtered("messages", inAnnsChannels))
	for _, step := range []struct{ sql, log string }{
		{`INSERT INTO members VALUES (1, 'ann')`, ""},
		{`DELETE FROM members WHERE ctid = (SELECT min(ctid) FROM members WHERE channel = 1)`, ""},
		{`INSERT INTO members VALUES (NULL, 'ann'); INSERT INTO messages VALUES (5, NULL)`, ""},
		{`INSERT INTO members VALUES (2, 'ann'); DELETE FROM members WHERE channel = 2`, ""},
		{`INSERT INTO members VALUES (9, 'ann')`, "move-in"},
		{`INSERT INTO messages VALUES (6, 3), (7, 1); INSERT INTO members VALUES (3, 'ann')`, "insert 7, move-in, moved 4, moved 6, snapshot-end"},
		{`UPDATE messages SET id = 8 WHERE id = 7`, "delete 7, insert 8"},
		// A member who leaves is shown nothing more, even of the same transaction.
		{`UPDATE messages SET body = 'secret'; DELETE FROM members WHERE channel = 3`, "move-out, update 1, update 8"},
		{`UPDATE members SET channel = 2 WHERE channel = 1; UPDATE messages SET channel = 2 WHERE id = 1`, "move-out, move-in, moved 1, moved 2, moved 3, snapshot-end"},
	} {
		d.run(step.sql)
		assert.Equal(t, step.log, strings.Join(reader.sync(), ", "), step.sql)
		assert.Equal(t, d.answer("messages", inAnnsChannels), reader.values(), step.sql)
	}
}

func TestSubqueryMoveInIsAsOfItsCommit(t *testing.T) {
	d := startChat(t, devserver.Config{})
	reader := d.readTagged(filtered("messages", inAnnsChannels))

	// The lock holds the move-in's query back until a later transaction has changed its rows.
	d.exec(`BEGIN; LOCK TABLE messages`)
	_, err := connect(t, d.address).Exec(t.Context(), `INSERT INTO members VALUES (2, 'ann')`)
	require.NoError(t, err)
	d.exec(`UPDATE messages SET channel = 2 WHERE id = 1; DELETE FROM messages WHERE id = 2;
		UPDATE messages SET channel = 3 WHERE id = 3; UPDATE messages SET channel = 2 WHERE id = 4`)
	later := d.finish()

	entries := decode[[]message](d.harness, d.get(reader.path()))
	assert.Equal(t, []string{"move-in", "moved 2", "moved 3", "snapshot-end", "update 1", "delete 2", "delete 3", "insert 4"}, reader.sync())
	assert.Equal(t, d.answer("messages", inAnnsChannels), reader.values())
	assert.Contains(t, entries[3].Headers["xip_list"], strconv.Itoa(later.TxID), "the rows do not reflect the later transaction")
}

func TestSubqueryMoveInDoesNotWaitForAnOpenWriter(t *testing.T) {
	d := startChat(t, devserver.Config{})
	reader := d.readTagged(filtered("messages", inAnnsChannels))

	// When the move-in's query runs, the WAL ends with a record that nothing is about to flush.
	d.exec(`BEGIN; SAVEPOINT locked; LOCK TABLE messages`)
	_, err := connect(t, d.address).Exec(t.Context(), `INSERT INTO members VALUES (2, 'ann')`)
	require.NoError(t, err)
	d.exec(`INSERT INTO mutes VALUES (1, 'a'); ROLLBACK TO locked`)

	assert.Contains(t, d.ok(d.get(reader.path()+"&live=true")).body, `"is_move_in":true`)
}

func TestSubqueryNotInWithNulls(t *testing.T) {
	const filter = `channel NOT IN (SELECT channel FROM members WHERE person = 'ann')`
	d := startChat(t, devserver.Config{})
	reader := d.readTagged(filtered("messages", filter))
	for _, step := range []struct{ sql, log string }{
		{`INSERT INTO messages VALUES (5, NULL)`, ""},
		{`INSERT INTO members VALUES (2, 'ann')`, "move-out"},
		{`DELETE FROM members`, "move-in, moved 1, moved 2, moved 3, moved 5, snapshot-end"},
		{`INSERT INTO members VALUES (9, 'ann')`, "move-out"},
	} {
		d.run(step.sql)
		assert.Equal(t, step.log, strings.Join(reader.sync(), ", "), step.sql)
		assert.Equal(t, d.answer("messages", filter), reader.values(), step.sql)
	}
	for _, sql := range []string{`INSERT INTO members VALUES (NULL, 'ann')`, `DELETE FROM members WHERE channel IS NULL`} {
		d.run(sql)
		assert.Equal(t, http.StatusConflict, d.get(reader.path()).status, sql)
		reader = d.readTagged(reader.query)
		d.run(`UPDATE members SET channel = channel - 1; UPDATE messages SET body = random()`)
		reader.sync()
		assert.Equal(t, d.answer("messages", filter), reader.values(), sql)
	}
}

// A move finds a row only if the snapshot, the stream and the subquery's table spell its value alike.
func TestSubqueryJoinTypes(t *testing.T) {
	d := startPostgres(t, devserver.Config{}, "")
	for typ, value := range map[string]string{
		"int2": "-1", "int8": "9007199254740993", "bool": "true", "uuid": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
		"text": `a/"b", \ {é}`, "varchar": "", "date": "0044-03-15 BC", "time": "24:00",
		"timestamp": "infinity", "timestamptz": "2026-03-04 05:06:07.5+09",
	} {
		d.run(fmt.Sprintf(`CREATE SCHEMA "of %s"; CREATE TABLE "of %[1]s"."Picks" ("The value" %[1]s);
			CREATE TABLE with_%[1]s (id int4 PRIMARY KEY, v %[1]s);
			INSERT INTO with_%[1]s VALUES (1, '%[2]s'); INSERT INTO "of %[1]s"."Picks" VALUES ('%[2]s')`, typ, value))
		reader := d.readTagged(filtered("with_"+typ, fmt.Sprintf(`v IN (SELECT "The value" FROM "of %s"."Picks")`, typ)))
		for _, step := range []struct {
			sql  string
			rows int
		}{
			{`INSERT INTO with_%[1]s VALUES (2, '%[2]s')`, 2},
			{`UPDATE "of %[1]s"."Picks" SET "The value" = NULL WHERE "The value" = '%[2]s'`, 0},
			{`INSERT INTO "of %[1]s"."Picks" VALUES ('%[2]s')`, 2},
		} {
			d.run(fmt.Sprintf(step.sql, typ, value))
			reader.sync()
			assert.Len(t, reader.rows, step.rows, typ)
		}
	}
}

func TestSubqueryPositions(t *testing.T) {
	d := startChat(t, devserver.Config{})
	var names hashNames
	log := d.follow(filtered("messages", `(id = 1 OR id = 2) AND `+inAnnsChannels))
	assert.Contains(t, names.in(log.next().body), `"tags":["1/A//","//1/A"],"active_conditions":[true,true,false,true]`)
	d.run(`DELETE FROM members`)
	assert.Contains(t, names.in(log.next().body), `"patterns":[{"pos":1,"value":"A"},{"pos":3,"value":"A"}]`)
}

func TestSubquerySubsets(t *testing.T) {
	d := startChat(t, devserver.Config{})
	subset := func(log *follower) (ids []any) {
		for _, m := range decode[struct{ Data []taggedMessage }](d.harness, d.post(log.path(), `{"where":"id = 1","order_by":"id"}`)).Data {
			ids = append(ids, m.Value["id"])
		}
		return ids
	}
	filter := `author = 'ann' OR ` + inAnnsChannels
	bare := d.readTagged(filtered("messages", "("+filter+")"))
	assert.Equal(t, []any{"1", "3"}, subset(bare.follower), "as in Electric, the subset narrows only the last side of an OR")

	wrapped := d.readTagged(filtered("messages", "("+filter+") AND true = true") + "&log=changes_only&replica=full&queryable_columns=id,body")
	assert.Empty(t, wrapped.rows)
	assert.Equal(t, []any{"1"}, subset(wrapped.follower))

	// The tags of a subset's rows are those that later moves name.
	wrapped.rows = wrapped.subset()
	d.run(`UPDATE members SET channel = 3 WHERE person = 'ann'`)
	assert.Equal(t, []string{"move-out", "move-in", "moved 4", "snapshot-end"}, wrapped.sync())
	assert.Equal(t, replica{"3": {"id": "3", "body": nil}, "4": {"id": "4", "body": nil}}, wrapped.values())

	refused := d.do(http.MethodPost, bare.path(), fmt.Sprintf(`{"where":%q}`, inAnnsChannels))
	assert.Equal(t, http.StatusBadRequest, refused.status)
	assert.Contains(t, refused.body, "subqueries in a subset")
}

func TestSubqueryTablesExpireHandles(t *testing.T) {
	const filter = `channel IN (SELECT id FROM channels WHERE workspace IN (SELECT workspace FROM staff WHERE person = 'ann'))`
	d := startChat(t, devserver.Config{})
	d.run(`INSERT INTO channels VALUES (1, 7), (2, 8); INSERT INTO staff VALUES (7, 'ann')`)
	for name, upset := range map[string]func(){
		"a truncation":            func() { d.run(`TRUNCATE staff; INSERT INTO staff VALUES (8, 'ann')`) },
		"a new column":            func() { d.run(`ALTER TABLE channels ADD extra int4`) },
		"a withdrawn publication": func() { d.run(`ALTER PUBLICATION tabstep_dev DROP TABLE staff`) },
		"a passing column": func() {
			d.run(`ALTER TABLE staff ADD brief int4; UPDATE staff SET workspace = 7; ALTER TABLE staff DROP brief`)
		},
		"/dev/expire": func() { d.post("/dev/expire", `{"table":"staff"}`) },
	} {
		reader := d.readTagged(filtered("messages", filter))
		require.Equal(t, d.answer("messages", filter), reader.values())
		// A stream is known to be waiting, so no request of its own can be what notices.
		_, stream := reader.listen()
		upset()
		_, err := stream.ReadByte()
		assert.EqualError(t, err, "EOF", name)
		assert.Equal(t, http.StatusConflict, d.get(reader.path()).status, name)
	}
	reader := d.readTagged(filtered("messages", filter))
	d.exec(`ALTER TABLE staff ADD extra int4`)
	assert.Equal(t, http.StatusConflict, d.get(reader.path()).status, "the next request notices")
}

func TestSubqueryRefusals(t *testing.T) {
	var notices strings.Builder
	d := startPostgres(t, devserver.Config{Notices: &notices}, chatSQL+`
		CREATE VIEW seen AS TABLE members;
		CREATE TYPE mood AS ENUM ('fine');
		CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TABLE odd (id int8, amount numeric, mood mood, name text COLLATE loose, list int4[])`)
	published := notices.String()
	manyGroups := strings.Repeat(`(id = 1 OR id = 2) AND `, 7) + inAnnsChannels
	for _, c := range []struct{ table, filter, want string }{
		{"messages", `EXISTS (SELECT channel FROM members)`, "IN (SELECT"},
		{"messages", `channel = (SELECT channel FROM members)`, "IN (SELECT"},
		{"messages", `channel = ANY (SELECT channel FROM members)`, "IN (SELECT"},
		{"messages", `channel + 1 IN (SELECT channel FROM members)`, "before IN"},
		{"messages", `channel IN (SELECT channel + 1 FROM members)`, "plain, unqualified columns"},
		{"messages", `channel IN (SELECT members.channel FROM members)`, "plain, unqualified columns"},
		{"messages", `channel IN (SELECT DISTINCT channel FROM members)`, "DISTINCT"},
		{"messages", `channel IN (SELECT channel FROM members LIMIT 1)`, "LIMIT"},
		{"messages", `channel IN (SELECT channel FROM members UNION SELECT id FROM channels)`, "UNION"},
		{"messages", `channel IN (SELECT channel FROM members JOIN channels ON id = channel)`, "JOIN"},
		{"messages", `channel IN (SELECT channel FROM members WHERE person = author)`, "author"},
		{"messages", `channel IN (SELECT nope FROM members)`, "nope"},
		{"messages", `channel IN (SELECT channel FROM nope)`, "nope does not exist"},
		{"messages", `channel IN (SELECT channel FROM seen)`, "cannot be replicated"},
		{"messages", `channel IN (SELECT id FROM odd)`, "subquery returns"},
		{"messages", `channel IN (SELECT channel, topic FROM members)`, "subquery returns"},
		{"messages", `(topic, channel) IN (SELECT topic, channel FROM members)`, "alphabetical order"},
		{"messages", `(channel, topic) NOT IN (SELECT channel, topic FROM mutes)`, "NOT NULL"},
		{"messages", `(` + inAnnsChannels + `) IS TRUE`, "only under AND, OR and NOT"},
		{"messages", inAnnsChannels + ` OR NOT ` + inAnnsChannels, "both IN and NOT IN"},
		{"messages", manyGroups, "more than 100"},
		{"odd", `amount IN (SELECT amount FROM odd)`, "numeric"},
		{"odd", `mood IN (SELECT mood FROM odd)`, "mood"},
		{"odd", `list IN (SELECT list FROM odd)`, "int4[]"},
		{"messages", `topic IN (SELECT name FROM odd)`, "nondeterministic collation"},
	} {
		r := d.get("/v1/shape?offset=-1&" + filtered(c.table, c.filter))
		assert.Equal(t, http.StatusBadRequest, r.status, c.filter)
		assert.Contains(t, r.body, c.want, c.filter)
	}
	assert.Equal(t, published, notices.String(), "a refused request changes nothing")
}
