package pg

// Value is a value in Postgres's text form. The zero Value is NULL.
type Value struct {
	Text  string
	Valid bool
}

// Text returns a value that is not NULL.
func Text(text string) Value { return Value{Text: text, Valid: true} }

// Row holds one value for each column of its table, in the table's order.
type Row []Value

// Change is what happened to one row. Old is nil for an insert and New for a delete.
type Change struct {
	Table    *Table
	Old, New Row
}

// CommitPosition names a commit. Both numbers only grow.
type CommitPosition struct {
	TxID int64
	LSN  int64
}

// Transaction is a commit as logical replication reports it.
type Transaction struct {
	CommitPosition
	Changes []Change
}
