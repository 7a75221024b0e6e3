package stage

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tabstep/tabstep/internal/store/apply"
	"github.com/tabstep/tabstep/internal/store/rows"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// A replacing stage begins as a heap: a table with no index, not even on its key, to which
// rows are only appended. An index that is filled in the server's order is rewritten by every
// slice, so a load would take time as the square of its rows. The key is indexed by one sort,
// when the load ends or an op must first find a row.

// One statement appends up to so many rows, with up to so many values in all.
const (
	RowsPerInsert   = 32
	valuesPerInsert = 1024
)

// canBeHeap is false if the key is the rowid, which needs no index, or if the rowid has no name.
func canBeHeap(d *table.Declaration) bool {
	keyIsRowID := len(d.Key) == 1 && d.Columns[d.Key[0]].Type.Class() == table.Integer
	return d.RowID() != "" && !keyIsRowID
}

// A batchSurvey says whether a batch can be appended to a heap.
type batchSurvey struct {
	count int
	// needsKey is true if an op must find the row that has its key.
	needsKey     bool
	keyMayRepeat bool
}

var errNeedsKey = errors.New("the op needs the key's index")

func surveyBatch(ops table.Batch, width int) batchSurvey {
	var survey batchSurvey
	var notes apply.NoteReader
	err := ops.Each(width, func(op table.Op) error {
		survey.count++
		if op.Verb != table.Upsert {
			return errNeedsKey
		}
		note, err := notes.Read(op.Note)
		if note.Transaction != "" {
			return errNeedsKey
		}
		survey.keyMayRepeat = survey.keyMayRepeat || note.KeyMayRepeat
		return err
	})
	// A batch that is damaged fails when it is applied.
	survey.needsKey = err != nil
	return survey
}

// appendToHeap appends a batch of count upserts.
func appendToHeap(heap rows.Table, ops table.Batch, count int) error {
	db, width, rowID := heap.DB, len(heap.Declaration.Columns), heap.Declaration.RowID()
	lastRowID, err := db.Int("select coalesce(max(" + rowID + "), 0) from " + heap.Quoted())
	if err != nil {
		return err
	}
	groupSize := max(1, min(RowsPerInsert, valuesPerInsert/width))
	insertOne := "insert into " + heap.Quoted() + " values " + sqlite.Parameters(width)
	insertGroup := insertOne + strings.Repeat(","+sqlite.Parameters(width), groupSize-1)
	// The rows that do not fill a last group are inserted one by one.
	leftToGroup := count - count%groupSize
	group := make([]table.Value, 0, groupSize*width)
	var notes apply.NoteReader
	err = ops.Each(width, func(op table.Op) error {
		note, err := notes.Read(op.Note)
		if err != nil {
			return err
		}
		if err := heap.Tags().Change(op.Row, note.Change); err != nil {
			return err
		}
		if leftToGroup == 0 {
			return db.Run(insertOne, op.Row...)
		}
		leftToGroup--
		group = append(group, op.Row...)
		if len(group) < cap(group) {
			return nil
		}
		err = db.Run(insertGroup, group...)
		group = group[:0]
		return err
	})
	if err != nil {
		return err
	}
	return heap.Search().AddRows(" where "+rowID+" > ?", table.IntValue(lastRowID))
}

// indexHeap indexes a heap's key. Of rows with one key, the last stands.
func indexHeap(heap rows.Table, keyMayRepeat bool) error {
	db, rowID := heap.DB, heap.Declaration.RowID()
	key := heap.ColumnList(heap.Declaration.Key)
	createIndex := fmt.Sprintf("create unique index %s on %s (%s)", sqlite.Quote(heap.KeyIndexName()), heap.Quoted(), key)
	if err := db.Exec(createIndex); !errors.Is(err, sqlite3.CONSTRAINT) {
		return err
	}
	fromOlderRows := fmt.Sprintf("from %[1]s where %[2]s not in (select max(%[2]s) from %[1]s group by %[3]s)", heap.Quoted(), rowID, key)
	if keyMayRepeat {
		if err := db.Query("select * "+fromOlderRows+" order by "+rowID, nil, apply.ArrivalsOf(heap).AddDisplaced); err != nil {
			return err
		}
	}
	if err := db.Exec("delete " + fromOlderRows + "; " + createIndex); err != nil {
		return err
	}
	return heap.Search().Build()
}
