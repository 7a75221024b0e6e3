package table

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheShortCutForUTCAgreesWithTheLongWay(t *testing.T) {
	taken := 0
	for _, sample := range []string{"2024-02-28 23:59:59+00", "0001-12-31 20:00:00.5+00", "2023-04-30 04:10:50.123456+00"} {
		for at := range len(sample) + 1 {
			for _, c := range []string{"", "0", "1", "2", "3", "4", "6", "9", "-", ":", ".", " ", "T", "+", "/"} {
				for _, text := range []string{sample[:at] + c + sample[at:], sample[:at] + c + sample[min(at+1, len(sample)):]} {
					if stored, ok := parseUTCFast(text); ok {
						want, valid := parseDateTime(text, utcTime)
						require.True(t, valid, text)
						require.Equal(t, want.Bytes, stored, text)
						taken++
					}
				}
			}
		}
	}
	require.Greater(t, taken, 300)
}
