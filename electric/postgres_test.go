//go:build postgres

package electric_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/query/querytest"
	"github.com/tabstep/tabstep/internal/table"
	"github.com/tabstep/tabstep/internal/table/tabletest"
	"github.com/tabstep/tabstep/server/devserver"
)

// tableRows is enough for three pages, each with its spare rows.
const tableRows = 70

// A database has two tables with the same rows. Postgres keeps no dimensions for the arrays of the copy.
type database struct {
	conn    *pgx.Conn
	server  http.Handler
	columns []testColumn
}

func newDatabase(t *testing.T) *database {
	cluster := os.Getenv("TABSTEP_TEST_POSTGRES")
	require.NotEmpty(t, cluster, "run this under: node web/scripts/postgres.mjs run")
	address, err := url.Parse(cluster)
	require.NoError(t, err)
	address.Path = "test_" + strings.ToLower(rand.Text())
	_, err = connect(t, cluster).Exec(t.Context(), "CREATE DATABASE "+address.Path)
	require.NoError(t, err)

	db := &database{conn: connect(t, address.String()), columns: testColumns()}
	_, err = db.conn.Exec(t.Context(), userTypes+db.tablesSQL())
	require.NoError(t, err)
	server, err := devserver.Open(t.Context(), devserver.Config{
		File:        filepath.Join(t.TempDir(), "logs.db"),
		Postgres:    address.String(),
		ChunkBytes:  devserver.DefaultChunkBytes,
		PollTimeout: time.Second,
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	db.server = server
	return db
}

func connect(t *testing.T, address string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (db *database) tablesSQL() string {
	definitions := []string{"id int4 PRIMARY KEY"}
	rows := make([]string, tableRows)
	for id := range rows {
		rows[id] = fmt.Sprint("(", id)
	}
	random := mathrand.New(mathrand.NewPCG(1, 1))
	for _, c := range db.columns {
		definitions = append(definitions, c.name+" "+c.definition)
		values := append(slices.Clone(c.stored), tabletest.Null)
		for n, id := range random.Perm(tableRows) {
			rows[id] += ", " + literal(values[n%len(values)])
		}
	}
	return fmt.Sprintf(`CREATE TABLE things (%s); INSERT INTO things VALUES %s);
		CREATE TABLE copied (LIKE things INCLUDING ALL); INSERT INTO copied SELECT * FROM things`,
		strings.Join(definitions, ", "), strings.Join(rows, "), "))
}

// A question is a filter and an order twice over: for tabstep, and as SQL that means the same.
type question struct {
	spec         query.Spec
	where, order string
}

func drawQuestion(t *rapid.T, columns []testColumn) question {
	var q question
	filter, sql := query.FilterSpec{Op: query.And}, "true"
	if querytest.Pick(t, true, true, true, false) {
		filter, sql = drawFilter(t, columns, querytest.Pick(t, 0, 0, 1, 2))
	}
	q.spec.Where, q.where = &filter, sql
	for _, c := range columns[:querytest.Pick(t, 0, 1, 1, 1, 2)] {
		if c.ordered() {
			descending := querytest.Pick(t, false, true)
			q.spec.OrderBy = append(q.spec.OrderBy, query.TermSpec{Column: c.name, Descending: descending})
			q.order += c.compared + map[bool]string{false: " ASC, ", true: " DESC, "}[descending]
		}
	}
	return q
}

func (c testColumn) ordered() bool { return !strings.HasPrefix(c.declared, "json") }

func drawFilter(t *rapid.T, columns []testColumn, depth int) (query.FilterSpec, string) {
	if depth == 0 {
		return drawCondition(t, querytest.Pick(t, columns...))
	}
	op := querytest.Pick(t, query.And, query.Or, query.Not)
	first, firstSQL := drawFilter(t, columns, depth-1)
	if op == query.Not {
		return query.FilterSpec{Op: op, Args: []query.FilterSpec{first}}, "NOT (" + firstSQL + ")"
	}
	second, secondSQL := drawFilter(t, columns, depth-1)
	return query.FilterSpec{Op: op, Args: []query.FilterSpec{first, second}}, fmt.Sprintf("(%s) %s (%s)", firstSQL, op, secondSQL)
}

var comparisons = map[query.Operator]string{
	query.Eq: "=", query.Ne: "<>", query.Gt: ">", query.Gte: ">=", query.Lt: "<", query.Lte: "<=",
}

func (c testColumn) operators() []query.Operator {
	operators := []query.Operator{query.IsNull}
	if c.ordered() {
		operators = append(operators, query.Eq, query.Ne, query.Gt, query.Gte, query.Lt, query.Lte, query.In, query.NotIn)
	}
	switch declared, _ := table.ParseType(c.declared); {
	case declared.Array && c.ordered():
		operators = append(operators, query.Contains)
	case declared.Textual():
		operators = append(operators, query.Like, query.ILike, query.Contains)
	}
	return operators
}

func drawCondition(t *rapid.T, c testColumn) (query.FilterSpec, string) {
	op := querytest.Pick(t, c.operators()...)
	operands := []tabletest.Datum{querytest.Pick(t, c.asked...)}
	switch op {
	case query.In, query.NotIn:
		operands = append(operands, querytest.Pick(t, c.asked...), tabletest.Null)[:querytest.Pick(t, 0, 1, 2, 2, 2, 3)]
	case query.Like, query.ILike:
		operands[0] = textDatum(querytest.Pick(t, "a%", "%b", "_", `%\%`, `a\_b`, `%\\%`, "é%", "%A%", "ab ", "%  ", "%2%", "(%"))
	}
	return c.condition(op, operands)
}

func (c testColumn) condition(op query.Operator, operands []tabletest.Datum) (query.FilterSpec, string) {
	f := query.FilterSpec{Op: op, Column: c.name}
	if op == query.IsNull {
		return f, c.compared + " IS NULL"
	}
	equalities := []string{"false"}
	value := ""
	for _, operand := range operands {
		f.Values = append(f.Values, json.RawMessage(operand.Cell))
		value = literal(operand) + "::" + c.comparedAs
		equalities = append(equalities, c.compared+" = "+value)
	}
	switch {
	case op == query.In:
		return f, strings.Join(equalities, " OR ")
	case op == query.NotIn:
		return f, "NOT (" + strings.Join(equalities, " OR ") + ")"
	case op == query.Like || op == query.ILike:
		// Case is folded for every alphabet, whatever the column's collation.
		return f, fmt.Sprintf(`(%s) COLLATE "default" %s %s`, c.compared, op, literal(operands[0]))
	case op == query.Contains && strings.HasSuffix(c.declared, "[]"):
		return f, c.compared + " @> " + value
	case op == query.Contains:
		// Unlike a cast, concat keeps the padding of a char(n).
		return f, fmt.Sprintf("strpos(CASE WHEN %[1]s IS NOT NULL THEN concat(%[1]s) END, %s) > 0", c.compared, literal(operands[0]))
	}
	return f, c.compared + " " + comparisons[op] + " " + value
}

func declare(t require.TestingT, columns []testColumn, claimsC bool) *table.Declaration {
	spec := table.Spec{Name: "things", Key: []string{"id"}, Columns: []table.ColumnSpec{{Name: "id", Type: "int4"}}}
	for _, c := range columns {
		column := table.ColumnSpec{Name: c.name, Type: c.declared + "?"}
		// An app may claim the C collation for a type that it sees as text, though the type has an order of its own.
		_, isShownAsText := shownAsText[strings.TrimSuffix(c.definition, "[]")]
		if strings.HasSuffix(c.definition, `"C"`) || isShownAsText && claimsC {
			column.Collation = "C"
		}
		if !slices.ContainsFunc(spec.Columns, func(other table.ColumnSpec) bool { return other.Name == column.Name }) {
			spec.Columns = append(spec.Columns, column)
		}
	}
	d, err := table.Declare(spec)
	require.NoError(t, err)
	return d
}

// requireAnswer requires the client's answer to be Postgres's.
func (db *database) requireAnswer(c *client, shape string, q question, limit *int) []int64 {
	q.spec.Limit = limit
	parsed, err := query.Parse(c.d, q.spec)
	require.NoError(c.t, err)
	sql := fmt.Sprintf("SELECT id FROM things WHERE (%s) AND (%s) ORDER BY %sid LIMIT $1", shape, q.where, q.order)
	rows, _ := db.conn.Query(context.Background(), sql, pgx.QueryExecModeExec, limit)
	want, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	require.NoError(c.t, err, sql)
	require.Equal(c.t, want, c.answer(parsed), sql)
	return want
}

// requireAccepted requires that the server took each subset, and returns how many casts it refused.
// The schema does not say which types are enums, so each of the others may cost one request.
func (c *client) requireAccepted() int {
	var refusals []string
	for _, e := range c.exchanges {
		if e.response.Status == http.StatusOK {
			continue
		}
		_, refusal, isCast := strings.Cut(e.response.Body, "refuses casting")
		require.True(c.t, isCast && e.response.Status == http.StatusBadRequest, "%s: %s", e.request, e.response.Body)
		require.NotContains(c.t, refusals, refusal, "a refused cast was sent again")
		refusals = append(refusals, refusal)
	}
	return len(refusals)
}

func (c *client) hasAsked(part string) bool {
	return slices.ContainsFunc(c.exchanges, func(e exchange) bool {
		request, _ := url.QueryUnescape(e.request)
		return e.response.Status == http.StatusOK && strings.Contains(request, part)
	})
}

// shapeOf leaves out the columns that are not declared, so that a subset is small.
func shapeOf(tableName, where string, columns []testColumn) map[string]string {
	names := []string{"id"}
	for _, c := range columns {
		names = append(names, c.name)
	}
	slices.Sort(names)
	params := map[string]string{"table": tableName, "columns": strings.Join(slices.Compact(names), ",")}
	if where != "true" {
		params["where"] = where
	}
	return params
}

func TestSubsetsAreAcceptedAndGivePostgresAnswers(t *testing.T) {
	db := newDatabase(t)
	// Most conditions on arrays are applied locally, and would leave little to send.
	scalars := slices.DeleteFunc(slices.Clone(db.columns), func(c testColumn) bool { return strings.HasSuffix(c.declared, "[]") })
	enums := slices.DeleteFunc(slices.Clone(db.columns), func(c testColumn) bool { return c.definition != "mood" })
	querytest.Check(t, 8, func(t *rapid.T, premises querytest.Premises) {
		var columns []testColumn
		for range 3 {
			among := querytest.Pick(t, db.columns, db.columns, db.columns, scalars, scalars, scalars, scalars, enums)
			columns = append(columns, querytest.Pick(t, among...))
		}
		shape := querytest.Pick(t, "true", "true", "id < 30 OR id >= 35")
		params := shapeOf(querytest.Pick(t, "things", "copied"), shape, columns)
		c := newClient(t, db.server, declare(t, columns, querytest.Pick(t, false, true)), params)
		defer c.deleteShape()

		// Each longer page starts from the sort key that the one before it reached.
		q := drawQuestion(t, columns)
		first := querytest.Pick(t, 1, 3, 8, 15)
		var rows []int64
		for _, limit := range []*int{&first, new(first + 20), new(first + 45), nil} {
			rows = db.requireAnswer(c, shape, q, limit)
		}
		premises.Note("a cast is refused", c.requireAccepted() > 0)
		premises.Note("an enum is cast", c.hasAsked("::text"))
		premises.Note("a page has a limit", c.hasAsked("subset__limit"))
		premises.Note("later pages are asked for", len(c.exchanges) > 2)
		premises.Note("only the answer is fetched", len(rows) > 0 && len(rows) == len(c.rows) && len(rows) < 30)
		premises.Note("a condition is applied locally", len(rows) > 0 && len(rows) < len(c.rows))
	})
}

// The property test may miss one value of one type. This puts every value to each kind of operator.
func TestEveryConditionIsAcceptedAndGivesPostgresAnswer(t *testing.T) {
	db := newDatabase(t)
	for _, column := range db.columns {
		t.Run(column.definition, func(t *testing.T) {
			columns := []testColumn{column}
			c := newClient(t, db.server, declare(t, columns, true), shapeOf("things", "true", columns))
			defer c.deleteShape()
			for _, op := range column.operators() {
				if !slices.Contains([]query.Operator{query.IsNull, query.Eq, query.Lt, query.Contains}, op) {
					continue
				}
				for _, operand := range column.asked {
					filter, sql := column.condition(op, []tabletest.Datum{operand})
					c.forget()
					db.requireAnswer(c, "true", question{spec: query.Spec{Where: &filter}, where: sql}, nil)
					if op == query.IsNull {
						break
					}
				}
			}
			c.requireAccepted()
		})
	}
}
