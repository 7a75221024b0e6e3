package shapes

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/tabstep/tabstep/server/devserver/pg"
	"github.com/tabstep/tabstep/server/devserver/where"
)

// Subset is a query on a shape's present rows.
type Subset struct {
	Where   string
	Params  []string
	OrderBy string
	// Limit is zero for no limit.
	Limit, Offset int
}

// ErrTableChanged reports that a table is no longer the one that a shape was compiled for.
var ErrTableChanged = errors.New("the table has changed")

// SubsetError returns an error in one part of a subset.
func SubsetError(part string, err error) error { return ParamError{"subset", ParamError{part, err}} }

// QueryableTable returns the table as the shape's subsets may see it.
func (s *Shape) QueryableTable() *pg.Table { return s.table.Restrict(s.definition.Queryable) }

// CheckSubset checks a subset's where and order_by.
func (s *Shape) CheckSubset(subset Subset) (*where.CheckedFilter, []where.OrderTerm, error) {
	order, err := where.ParseOrder(s.QueryableTable(), subset.OrderBy)
	if err != nil {
		return nil, nil, SubsetError("order_by", err)
	}
	filter, err := where.ParseAndCheck(subset.Where, where.Scope{Table: s.QueryableTable(), Params: subset.Params, Subset: true})
	if err != nil {
		return nil, nil, SubsetError("where", err)
	}
	return filter, order, nil
}

// SubsetJSON returns the body that answers a subset, given the rows that a snapshot showed.
func (s *Shape) SubsetJSON(rows []pg.Row, snapshot pg.Snapshot) []byte {
	mark := fmt.Appendf(nil, `,"snapshot_mark":%d`, rand.Int32())
	body := fmt.Appendf(nil, `{"metadata":{%s,"database_lsn":"%d"%s},"data":[`, snapshotFields(snapshot), snapshot.LSN, mark)
	encoder := newEncoder(s.table, true)
	for i, row := range rows {
		if i > 0 {
			body = append(body, ',')
		}
		body = encoder.appendMessage(body, s.queriedRowMessage(row, mark))
	}
	return append(body, "]}"...)
}

// snapshotFields formats a snapshot as members of a JSON object.
func snapshotFields(snapshot pg.Snapshot) string {
	ids := make([]string, len(snapshot.InProgress))
	for i, id := range snapshot.InProgress {
		ids[i] = strconv.FormatInt(id, 10)
	}
	list, _ := json.Marshal(ids) // strings cannot fail
	return fmt.Sprintf(`"xmin":"%d","xmax":"%d","xip_list":%s`, snapshot.Xmin, snapshot.Xmax, list)
}
