package sqlite_test

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/store/disk"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

func open(t *testing.T, database, wal *disk.Memory) *sqlite.Conn {
	db, err := sqlite.Open(disk.New(database, wal, &disk.Memory{}))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

// withWords returns a connection to a database that has one table, with one word in it.
func withWords(t *testing.T, database, wal *disk.Memory) *sqlite.Conn {
	db := open(t, database, wal)
	require.NoError(t, db.Exec("create table words (word text unique); insert into words values ('first')"))
	return db
}

func words(t *testing.T, db *sqlite.Conn) (all []string) {
	found, err := db.Rows("select word from words order by rowid")
	require.NoError(t, err)
	for _, row := range found {
		all = append(all, row[0].Bytes)
	}
	return all
}

func TestAValueOfEachClassComesBackToTheBit(t *testing.T) {
	db := open(t, &disk.Memory{}, &disk.Memory{})
	row := table.Row{
		table.NullValue, table.IntValue(math.MinInt64), table.RealValue(math.Copysign(0, -1)), table.RealValue(math.Inf(1)),
		table.TextValue(""), table.TextValue("a\x00é"), sqlite.Blob(nil), sqlite.Blob([]byte{0, 0xff}),
	}
	found, err := db.Rows("values "+sqlite.Parameters(len(row)), row...)
	require.NoError(t, err)
	assert.Equal(t, []table.Row{row}, found)
}

func TestATransactionKeepsAllOrNothing(t *testing.T) {
	db := withWords(t, &disk.Memory{}, &disk.Memory{})
	errRefused := errors.New("refused")
	insertThen := func(word string, outcome error) error {
		return db.Transaction(func() error {
			require.NoError(t, db.Run("insert into words values (?)", table.TextValue(word)))
			return outcome
		})
	}
	require.ErrorIs(t, insertThen("lost", errRefused), errRefused)
	require.NoError(t, insertThen("kept", nil))

	err := db.Transaction(func() error { return db.Run("insert or rollback into words values ('lost'), ('first')") })
	require.ErrorIs(t, err, sqlite3.CONSTRAINT)
	assert.NotErrorIs(t, err, sqlite3.ERROR, "what SQLite has rolled back by itself is not rolled back again")
	assert.Equal(t, []string{"first", "kept"}, words(t, db))
}

func TestAStatementThatItsVisitorStoppedStartsOver(t *testing.T) {
	db := open(t, &disk.Memory{}, &disk.Memory{})
	errEnough := errors.New("enough")
	var seen []int64
	for range 2 {
		err := db.Query("values (1), (2), (3)", nil, func(row table.Row) error {
			seen = append(seen, row[0].Int)
			return errEnough
		})
		require.ErrorIs(t, err, errEnough)
	}
	assert.Equal(t, []int64{1, 1}, seen)
}

func TestAbandoningAFileLeavesItAsItWas(t *testing.T) {
	var database, wal disk.Memory
	db := withWords(t, &database, &wal)
	databaseBefore, walBefore := slices.Clone(database.Data), slices.Clone(wal.Data)
	db.Abandon()
	assert.True(t, bytes.Equal(databaseBefore, database.Data), "the database was changed")
	assert.True(t, bytes.Equal(walBefore, wal.Data), "the WAL was changed")
	assert.Equal(t, []string{"first"}, words(t, open(t, &database, &wal)))
}

func TestAFlippedBitIsDamageAndNotData(t *testing.T) {
	var database disk.Memory
	withWords(t, &database, &disk.Memory{}).TruncateWAL()
	damaged := slices.Clone(database.Data)
	damaged[bytes.Index(damaged, []byte("first"))] ^= 1
	_, err := open(t, &disk.Memory{Data: damaged}, &disk.Memory{}).Rows("select word from words not indexed")
	assert.Equal(t, fault.StorageDamaged, sqlite.Explain(err).Code)
}

func TestUsedBytesLeavesOutFreePages(t *testing.T) {
	db := withWords(t, &disk.Memory{}, &disk.Memory{})
	require.NoError(t, db.Exec("create table large as select zeroblob(100000); drop table large"))
	used, err := db.UsedBytes()
	require.NoError(t, err)
	assert.EqualValues(t, 3*sqlite.PageSize, used, "the schema, the table and its index have a page each")
}

func TestEachErrorGetsTheCodeThatUsersSee(t *testing.T) {
	for err, want := range map[error]fault.Code{
		nil:                                    "",
		sqlite3.FULL:                           fault.StorageFull,
		sqlite3.CORRUPT:                        fault.StorageDamaged,
		sqlite3.NOTADB:                         fault.StorageDamaged,
		sqlite3.IOERR_DATA:                     fault.StorageDamaged,
		sqlite3.IOERR_WRITE:                    fault.StorageFailed,
		fault.New(fault.Stale, "it has moved"): fault.Stale,
		assert.AnError:                         fault.Internal,
	} {
		assert.Equal(t, want, sqlite.Explain(err).Code, "%v", err)
	}
}
