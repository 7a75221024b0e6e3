package table

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/scan"
)

// A partition is the rows of a collection that have the same values in its partition columns. Its
// name is those values as a JSON object of cells, sorted by column, and is part of the file format.

// partitionTypes are those whose equal values are also spelt alike, so that a partition has one name.
var partitionTypes = []string{"bool", "int2", "int4", "int8", "text", "varchar", "uuid", "date"}

// shortestKeep leaves live queries time to say that they still use their rows.
const shortestKeep = 4 * time.Second

func (d *Declaration) partitionColumns(names []string) (columns []int, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	if d.Spec.Local || len(d.Spec.Group) > 0 {
		return nil, fault.New(fault.InvalidDeclaration, "%s has partitions, so it cannot be local or in an atomic group", d.Name)
	}
	for i, column := range d.Columns {
		if !slices.Contains(names, column.Name) {
			continue
		}
		if column.Type.Array || !slices.Contains(partitionTypes, column.Type.Name) {
			return nil, fault.New(fault.InvalidDeclaration, "%s cannot be partitioned by %q, which is %s", d.Name, column.Name, column.Type)
		}
		columns = append(columns, i)
	}
	if len(columns) < len(names) {
		return nil, fault.New(fault.InvalidDeclaration, "the partitionBy of %s must name different columns of it", d.Name)
	}
	return columns, nil
}

// IsPartitioned reports whether the collection is synced a partition at a time.
func (d *Declaration) IsPartitioned() bool { return len(d.PartitionBy) > 0 }

// KeepFor returns how long unused rows are kept, or false if that is for ever.
func (d *Declaration) KeepFor() (time.Duration, bool) {
	if d.Spec.KeepFor == nil {
		return 0, false
	}
	return max(time.Duration(*d.Spec.KeepFor)*time.Millisecond, shortestKeep), true
}

// PartitionOf names a row's partition. It is empty if the row lacks a partition column, or has NULL there.
func (d *Declaration) PartitionOf(row Row) string {
	var name []byte
	for _, i := range d.PartitionBy {
		if row[i].Class == Absent || row[i].Class == Null {
			return ""
		}
		name = scan.AppendText(append(name, ','), d.Columns[i].Name)
		name = d.Columns[i].Type.AppendCell(append(name, ':'), row[i])
	}
	if len(name) == 0 {
		return ""
	}
	return "{" + string(name[1:]) + "}"
}

// ParsePartition returns a row with the values that a partition's name has.
func (d *Declaration) ParsePartition(name string) (Row, error) {
	var cells map[string]json.RawMessage
	if err := json.Unmarshal([]byte(name), &cells); err != nil {
		return nil, err
	}
	return d.ParseCells(cells)
}

// InSamePartition reports whether two rows have the same values in the partition columns.
func (d *Declaration) InSamePartition(a, b Row) bool {
	for _, i := range d.PartitionBy {
		if a[i] != b[i] {
			return false
		}
	}
	return true
}
