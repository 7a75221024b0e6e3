package electric

import (
	"maps"
	"strconv"
	"strings"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/table"
)

// narrowToPartition makes the shape that of the run's partition: by the app's parameters for it, or else by equalities.
func (s *Source) narrowToPartition() {
	params := map[string]string{}
	maps.Copy(params, s.settings.Params)
	s.settings.Params = params
	if s.settings.PartitionParams {
		maps.Copy(params, s.run.PartitionParams)
		return
	}
	var conditions []string
	if where := params["where"]; where != "" {
		conditions = append(conditions, parenthesize(where))
	}
	number := 0
	for name := range params {
		if rest, isParam := strings.CutPrefix(name, "params["); isParam {
			used, _ := strconv.Atoi(strings.TrimSuffix(rest, "]"))
			number = max(number, used)
		}
	}
	for _, i := range s.run.Declaration.PartitionBy {
		number++
		params["params["+strconv.Itoa(number)+"]"] = s.columns[i].declared.PostgresText(s.run.Partition[i])
		operand := s.columns[i].quotedName()
		if s.columns[i].declared.IsEnum() {
			// A shape's filter can compare only an enum's text.
			operand += "::text"
		}
		conditions = append(conditions, operand+" = $"+strconv.Itoa(number))
	}
	params["where"] = strings.Join(conditions, " AND ")
}

// checkPartition refuses a row that is not of the partition whose shape has sent it. It would be taken for another's.
func (r *messageReader) checkPartition(op table.Op) {
	for _, i := range r.d.PartitionBy {
		if value := op.Row[i]; op.Verb != table.Delete && value.Class != table.Absent && value != r.partition[i] {
			const message = "the shape for the partition %s of %s sent a row whose %s is %s; the server must narrow the shape to the partition, so check partitionParams and the proxy"
			cell := fault.Excerpt(string(r.d.Columns[i].Type.AppendCell(nil, value)))
			r.refuse(fault.New(fault.SchemaMismatch, message, fault.Excerpt(r.d.PartitionOf(r.partition)), r.d.Name, r.d.Columns[i].Name, cell))
		}
	}
}
