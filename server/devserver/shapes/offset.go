package shapes

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const infinity = math.MaxInt64

// Offset is a position in a log. While LSN is zero, Op counts snapshot chunks.
type Offset struct {
	LSN, Op int64
}

var (
	// Start comes before the snapshot.
	Start = Offset{LSN: -1}
	// afterSnapshot is the head of a log that has no changes.
	afterSnapshot = Offset{Op: infinity}
)

// ParseOffset reads `-1`, `0_inf` or `{lsn}_{op_position}`.
func ParseOffset(text string) (Offset, error) {
	if text == "-1" {
		return Start, nil
	}
	first, second, _ := strings.Cut(text, "_")
	lsn, lsnErr := strconv.ParseUint(first, 10, 64)
	op, opErr := strconv.ParseUint(second, 10, 64)
	if second == "inf" {
		op, opErr = infinity, nil
	}
	if lsnErr != nil || opErr != nil {
		return Offset{}, fmt.Errorf("%q is not an offset: use -1, now, or the last electric-offset", text)
	}
	return Offset{int64(min(lsn, infinity)), int64(min(op, infinity))}, nil
}

func (o Offset) String() string {
	switch {
	case o == Start:
		return "-1"
	case o.Op == infinity:
		return fmt.Sprintf("%d_inf", o.LSN)
	}
	return fmt.Sprintf("%d_%d", o.LSN, o.Op)
}

// next returns the least offset that is after o.
func (o Offset) next() Offset {
	if o.Op == infinity {
		return Offset{LSN: o.LSN + 1}
	}
	return Offset{o.LSN, o.Op + 1}
}

// After reports whether o is later in the log than other.
func (o Offset) After(other Offset) bool {
	return cmp.Or(cmp.Compare(o.LSN, other.LSN), cmp.Compare(o.Op, other.Op)) > 0
}
