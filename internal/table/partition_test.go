package table

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func postsBy(roomType string, partitionBy ...string) Spec {
	columns := []ColumnSpec{{Name: "team", Type: "int4?"}, {Name: "room", Type: roomType}, {Name: "id", Type: "int4"}}
	return Spec{Name: "posts", Key: []string{"id"}, Columns: columns, PartitionBy: partitionBy}
}

func mustDeclare(t *testing.T, spec Spec) *Declaration {
	d, err := Declare(spec)
	require.NoError(t, err)
	return d
}

func TestWhatCannotHavePartitionsIsRefused(t *testing.T) {
	local, grouped := postsBy("int4", "room"), postsBy("int4", "room")
	local.Local = true
	grouped.Group = []string{"posts", "rooms"}
	for _, c := range []struct {
		spec Spec
		want string
	}{
		{local, "cannot be local or in an atomic group"},
		{grouped, "cannot be local or in an atomic group"},
		{postsBy("int4", "other"), "must name different columns"},
		{postsBy("int4", "room", "room"), "must name different columns"},
		{postsBy("int4[]", "room"), `cannot be partitioned by "room", which is int4[]`},
		{postsBy("numeric", "room"), "which is numeric"},
		{postsBy("float8", "room"), "which is float8"},
		{postsBy("bpchar", "room"), "which is bpchar"},
	} {
		_, err := Declare(c.spec)
		assert.ErrorContains(t, err, c.want)
	}
}

// The names are part of the file format.
func TestAPartitionsNameIsItsValuesSortedByColumn(t *testing.T) {
	for _, c := range []struct{ roomType, text, cell string }{
		{"bool", "t", `true`},
		{"int2", "-7", `-7`},
		{"int4", "7", `7`},
		{"int8", "9007199254740993", `"9007199254740993"`},
		{"text", "", `""`},
		{"varchar", "é\"\\,}", `"é\"\\,}"`},
		{"uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		{"date", "2024-02-29", `"2024-02-29"`},
	} {
		d := mustDeclare(t, postsBy(c.roomType, "team", "room"))
		room, err := d.Parse(1, c.text)
		require.NoError(t, err)
		name := d.PartitionOf(Row{IntValue(1), room, IntValue(2)})
		assert.Equal(t, `{"room":`+c.cell+`,"team":2}`, name)
		values, err := d.ParsePartition(name)
		require.NoError(t, err)
		assert.Equal(t, Row{{}, room, IntValue(2)}, values)
	}
}

func TestARowNeedsEveryPartitionColumnToBeInAPartition(t *testing.T) {
	d := mustDeclare(t, postsBy("int4", "team", "room"))
	one, two := IntValue(1), IntValue(2)
	assert.Empty(t, d.PartitionOf(Row{one, one, NullValue}))
	assert.Empty(t, d.PartitionOf(Row{one, {}, one}))
	assert.Empty(t, mustDeclare(t, postsBy("int4")).PartitionOf(Row{one, one, one}))
	assert.True(t, d.InSamePartition(Row{one, one, two}, Row{two, one, two}))
	assert.False(t, d.InSamePartition(Row{one, one, two}, Row{one, one, one}))
}

func TestAPartitionValueOfTheWrongTypeIsRefused(t *testing.T) {
	_, err := mustDeclare(t, postsBy("int4", "room")).ParsePartition(`{"room":"seven"}`)
	assert.ErrorContains(t, err, "posts.room is declared as int4")
}

func TestOnlyTheChoiceOfPartitionColumnsChangesTheLayout(t *testing.T) {
	layout := func(partitionBy ...string) string { return mustDeclare(t, postsBy("int4", partitionBy...)).Layout }
	assert.NotEqual(t, layout(), layout("room"))
	assert.NotEqual(t, layout("team"), layout("room"))
	assert.Equal(t, layout("team", "room"), layout("room", "team"))
}

func TestKeepForHasALeastValueAndResetsNothing(t *testing.T) {
	spec := postsBy("int4", "room")
	forEver := mustDeclare(t, spec)
	_, ages := forEver.KeepFor()
	assert.False(t, ages)
	for milliseconds, want := range map[int64]time.Duration{
		0:    4 * time.Second,
		4001: 4001 * time.Millisecond,
	} {
		spec.KeepFor = &milliseconds
		d := mustDeclare(t, spec)
		keepFor, ages := d.KeepFor()
		assert.True(t, ages)
		assert.Equal(t, want, keepFor)
		assert.Equal(t, forEver.Identity, d.Identity)
	}
}
