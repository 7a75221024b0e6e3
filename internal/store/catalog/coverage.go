package catalog

import (
	"encoding/json"
	"slices"

	"github.com/tabstep/tabstep/internal/query"
	"github.com/tabstep/tabstep/internal/store/sqlite"
	"github.com/tabstep/tabstep/internal/table"
)

// Coverage is filed on shelves. A shelf is named by the columns that a filter fixes, and their
// values, and its entries have only the rest of the filter. A list of values has an entry on the
// shelf of each. So a query looks at a few entries however many there are, and look-ups never crowd out a list.
//
// The first coverage creates the table, since opening a file writes nothing. An entry counts only
// in its epoch, because a release that knows only tabstep_coverage would not delete it. That older
// table is still read, as part of the shelf that fixes nothing.
const createShelves = `
	create table if not exists tabstep_shelves (
		n integer primary key, collection text not null, epoch integer not null, columns text not null, key blob not null, coverage text not null
	);
	create index if not exists tabstep_shelf on tabstep_shelves (collection, epoch, columns, key)`

const whereShelf = " where collection = ? and epoch = ? and columns = ? and key = ?"

const (
	// maxSplits is how many ways to split a query are tried.
	maxSplits = 4
	// splitDepth lets a case be split again. A source may have fetched a wider filter, which is filed under other columns.
	splitDepth = 2
)

// A CoverageList is a collection's coverage. It remembers what it reads, so it is good for one request.
type CoverageList struct {
	of *Collection
	// Marks is told what serves a query.
	Marks *Marks
	// These are read at the first use. columnSets has the columns of every shelf, and older the entries of tabstep_coverage.
	isOpen     bool
	columnSets []columnSet
	older      []shelfEntry
	// decoded has entries by their text. Those of one list share a text.
	decoded map[string]query.Coverage
	// ofPartitions has the lists of a collection's partitions, by their names.
	ofPartitions map[string]*CoverageList
}

// A columnSet is the columns that some shelves fix, and their text in the file.
type columnSet struct {
	columns []int
	text    table.Value
}

// A shelfEntry is one stored coverage.
type shelfEntry struct {
	coverage query.Coverage
	rowID    table.Value
}

// Coverage returns the collection's coverage.
func (c *Collection) Coverage() *CoverageList {
	return &CoverageList{of: c, decoded: map[string]query.Coverage{}, ofPartitions: map[string]*CoverageList{}}
}

// Serving returns how far the rows of a query are stored.
func (l *CoverageList) Serving(q query.Query) (query.CoverageSet, error) {
	if l.spansPartitions() {
		return l.servingInPartitions(q)
	}
	return l.serving(q, splitDepth)
}

func (l *CoverageList) spansPartitions() bool {
	return l.of.Declaration.IsPartitioned() && l.of.Partition == nil
}

// servingInPartitions returns how far every partition that a query fixes has its rows.
func (l *CoverageList) servingInPartitions(q query.Query) (query.CoverageSet, error) {
	d := l.of.Declaration
	names, areFixed, err := q.Filter.Partitions(d)
	if !areFixed {
		return nil, err
	}
	shared := query.CoverageSet{query.Whole}
	for _, name := range names {
		l.Marks.NotePartition(name)
		list, err := l.ofPartition(name)
		if err != nil {
			return nil, err
		}
		within := q
		within.Filter = q.Filter.Within(d, list.of.Partition.Values)
		own, err := list.Serving(within)
		if err != nil {
			return nil, err
		}
		shared = shared.Intersect(d, own)
	}
	return shared, nil
}

func (l *CoverageList) ofPartition(name string) (*CoverageList, error) {
	if l.ofPartitions[name] == nil {
		partition, err := l.of.FindPartition(name)
		if err != nil {
			return nil, err
		}
		l.ofPartitions[name] = partition.Coverage()
	}
	return l.ofPartitions[name], nil
}

func (l *CoverageList) serving(q query.Query, depth int) (query.CoverageSet, error) {
	d := l.of.Declaration
	found, err := l.servingUnsplit(q)
	if err != nil || found.IsWhole() || depth == 0 {
		return found, err
	}
	splits := q.Filter.Splits()
	for _, cases := range splits[:min(len(splits), maxSplits)] {
		shared, err := l.servingAll(q, cases, depth-1)
		if err != nil {
			return nil, err
		}
		for _, coverage := range shared {
			found = found.With(d, q, coverage)
		}
	}
	return found, nil
}

// servingAll returns how far the rows are stored of all the queries that have one of these filters in place of q's.
func (l *CoverageList) servingAll(q query.Query, filters []query.Filter, depth int) (query.CoverageSet, error) {
	shared := query.CoverageSet{query.Whole}
	for _, filter := range filters {
		q.Filter = filter
		own, err := l.serving(q, depth)
		if err != nil || len(own) == 0 {
			return nil, err
		}
		shared = shared.Intersect(l.of.Declaration, own)
	}
	return shared, nil
}

func (l *CoverageList) servingUnsplit(q query.Query) (found query.CoverageSet, err error) {
	d := l.of.Declaration
	// Such a filter belongs on two shelves, and only one would be looked at.
	if q.Filter.FixesTwice(d) {
		return query.CoverageSet{query.Whole}, nil
	}
	fixed, _ := q.Filter.Fixed(d)
	candidates, err := l.onShelvesOf(fixed)
	for _, entry := range candidates {
		found = found.With(d, q, entry.coverage)
		if l.Marks != nil && len(query.CoverageSet{}.With(d, q, entry.coverage)) > 0 {
			l.Marks.noteEntry(entry)
		}
	}
	return found, err
}

// Holds reports whether a whole row lies within any coverage.
func (l *CoverageList) Holds(row table.Row) (bool, error) {
	if l.spansPartitions() {
		name := l.of.Declaration.PartitionOf(row)
		if name == "" {
			return false, nil
		}
		list, err := l.ofPartition(name)
		if err != nil {
			return false, err
		}
		return list.Holds(row)
	}
	holding, err := l.holding(row)
	if len(holding) > 0 {
		l.Marks.noteEntry(holding[0])
	}
	return len(holding) > 0, err
}

func (l *CoverageList) holding(row table.Row) ([]shelfEntry, error) {
	candidates, err := l.onShelvesOf(row)
	return slices.DeleteFunc(candidates, func(entry shelfEntry) bool { return !entry.coverage.Holds(l.of.Declaration, row) }), err
}

// onShelvesOf returns the entries of every shelf whose values a row has. The row may lack columns.
func (l *CoverageList) onShelvesOf(row table.Row) ([]shelfEntry, error) {
	if l.of.Life.IsWhole() {
		return []shelfEntry{{coverage: query.Whole}}, nil
	}
	if err := l.open(); err != nil {
		return nil, err
	}
	found := slices.Clone(l.older)
	for _, set := range l.columnSets {
		if slices.ContainsFunc(set.columns, func(column int) bool { return row[column].Class == table.Absent }) {
			continue
		}
		entries, err := l.readShelf(l.shelfOf(set, row))
		if err != nil {
			return nil, err
		}
		found = append(found, entries...)
	}
	return found, nil
}

// shelfOf returns the arguments of [whereShelf].
func (l *CoverageList) shelfOf(set columnSet, row table.Row) []table.Value {
	key := sqlite.OpBlob(table.Op{Row: row.Pick(set.columns)})
	return []table.Value{l.of.RecordName(), sqlite.Uint(l.of.Epoch), set.text, key}
}

// readShelf returns the entries, oldest first.
func (l *CoverageList) readShelf(shelf []table.Value) ([]shelfEntry, error) {
	return l.readEntries("select n, coverage from tabstep_shelves"+whereShelf+" order by n", shelf...)
}

func (l *CoverageList) readEntries(sql string, args ...table.Value) ([]shelfEntry, error) {
	found, err := l.of.db.Rows(sql, args...)
	if err != nil {
		return nil, err
	}
	entries := make([]shelfEntry, len(found))
	for i, row := range found {
		text := row[1].Bytes
		coverage, isDecoded := l.decoded[text]
		if !isDecoded {
			coverage, err = query.DecodeCoverage(l.of.Declaration, text)
			if err != nil {
				return nil, err
			}
			l.decoded[text] = coverage
		}
		entries[i] = shelfEntry{coverage: coverage, rowID: row[0]}
	}
	return entries, nil
}

func (l *CoverageList) open() error {
	if l.isOpen {
		return nil
	}
	l.isOpen = true
	older, err := l.readOlder()
	if err != nil {
		return err
	}
	for _, entry := range older {
		// Its rowid is not one of a shelf's.
		l.older = append(l.older, shelfEntry{coverage: entry.coverage})
	}
	hasShelves, err := l.hasShelves()
	if !hasShelves {
		return err
	}
	return l.readColumnSets()
}

func (l *CoverageList) readOlder() ([]shelfEntry, error) {
	return l.readEntries("select n, coverage from tabstep_coverage where collection = ?", l.of.RecordName())
}

func (l *CoverageList) hasShelves() (bool, error) {
	return l.of.db.Exists("select 1 from sqlite_schema where name = 'tabstep_shelves'")
}

// readColumnSets steps from one to the next in the index, which "distinct" would read all of.
func (l *CoverageList) readColumnSets() error {
	const findNext = "select columns from tabstep_shelves where collection = ? and epoch = ? and columns > ? order by columns limit 1"
	last := table.TextValue("")
	for {
		next, err := l.of.db.Rows(findNext, l.of.RecordName(), sqlite.Uint(l.of.Epoch), last)
		if len(next) == 0 {
			return err
		}
		last = next[0][0]
		set := columnSet{text: last}
		if err := json.Unmarshal([]byte(last.Bytes), &set.columns); err != nil {
			return err
		}
		l.columnSets = append(l.columnSets, set)
	}
}

// Add files a coverage. A shelf that would have more than most entries forgets its oldest.
func (l *CoverageList) Add(gained query.Coverage, most int) error {
	if l.of.Life.IsWhole() {
		return nil
	}
	hasShelves, err := l.hasShelves()
	if err == nil && !hasShelves {
		err = l.of.db.Exec(createShelves)
	}
	if err != nil {
		return err
	}
	// The entry may be the first of its columns.
	l.isOpen, l.columnSets, l.older = false, nil, nil
	cases := []query.Filter{gained.Filter}
	if splits := gained.Filter.Splits(); len(splits) > 0 {
		cases = splits[0]
	}
	for _, filter := range cases {
		var fixed table.Row
		fixed, gained.Filter = filter.Fixed(l.of.Declaration)
		if err := l.shelve(l.shelfOf(columnsOf(fixed), fixed), gained, most); err != nil {
			return err
		}
	}
	return nil
}

// columnsOf returns the columns that a row has.
func columnsOf(row table.Row) columnSet {
	columns := []int{}
	for column, value := range row {
		if value.Class != table.Absent {
			columns = append(columns, column)
		}
	}
	text, _ := json.Marshal(columns)
	return columnSet{columns: columns, text: table.TextValue(string(text))}
}

// shelve adds an entry, in place of those that it includes or joins up with.
func (l *CoverageList) shelve(shelf []table.Value, gained query.Coverage, most int) error {
	d, db := l.of.Declaration, l.of.db
	entries, err := l.readShelf(shelf)
	if err != nil {
		return err
	}
	for _, old := range entries {
		gained, _ = gained.Union(d, old.coverage)
	}
	var dropped, kept []shelfEntry
	for _, old := range entries {
		if gained.Includes(d, old.coverage) {
			dropped = append(dropped, old)
		} else {
			kept = append(kept, old)
		}
	}
	surplus := max(0, len(kept)+1-most)
	for _, old := range slices.Concat(dropped, kept[:surplus]) {
		if err := db.Run("delete from tabstep_shelves where n = ?", old.rowID); err != nil {
			return err
		}
	}
	const insert = "insert into tabstep_shelves (collection, epoch, columns, key, coverage) values (?, ?, ?, ?, ?)"
	return db.Run(insert, append(shelf, table.TextValue(gained.Encode(d)))...)
}

// Clear forgets all of the coverage.
func (l *CoverageList) Clear() error {
	db, name := l.of.db, l.of.RecordName()
	if err := db.Run("delete from tabstep_coverage where collection = ?", name); err != nil {
		return err
	}
	hasShelves, err := l.hasShelves()
	if !hasShelves {
		return err
	}
	return db.Run("delete from tabstep_shelves where collection = ?", name)
}
