package electric

import (
	"math"
	"strconv"
	"strings"
)

// parseOffset reads a place in a log, such as 9120_2 or 0_inf, as two numbers that
// order it. Anything else, "-1" and "now" too, is nil and so comes before them all.
func parseOffset(text string) []uint64 {
	first, second, _ := strings.Cut(text, "_")
	lsn, lsnErr := strconv.ParseUint(first, 10, 64)
	position, err := strconv.ParseUint(second, 10, 64)
	if second == "inf" {
		position, err = math.MaxUint64, nil
	}
	if lsnErr != nil || err != nil {
		return nil
	}
	return []uint64{lsn, position}
}
