package disk

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestGatheredWritesActAsSingleOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var gathered, plain Memory
		g, model := &gatherer{file: file{&Disk{}, &gathered}}, file{&Disk{}, &plain}
		var next int64
		write := func(t *rapid.T) {
			size := rapid.SampledFrom([]int{1, 24, 100, gatherBytes / 2}).Draw(t, "size")
			p := bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, size)
			_, err := g.WriteAt(p, next)
			require.NoError(t, err)
			_, _ = model.WriteAt(p, next)
			next += int64(size)
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": write, "write more": write,
			"seek": func(t *rapid.T) { next = rapid.Int64Range(0, int64(len(plain.Data))).Draw(t, "at") },
			"read": func(t *rapid.T) {
				at, got, want := rapid.Int64Range(0, next).Draw(t, "at"), make([]byte, 50), make([]byte, 50)
				_, _ = g.ReadAt(got, at)
				_, _ = model.ReadAt(want, at)
				require.Equal(t, want, got)
			},
			"truncate": func(t *rapid.T) {
				next = rapid.Int64Range(0, int64(len(plain.Data))).Draw(t, "size")
				require.NoError(t, g.Truncate(next))
				_ = model.Truncate(next)
			},
			"flush": func(t *rapid.T) {
				require.NoError(t, g.Sync(0))
				require.True(t, bytes.Equal(plain.Data, gathered.Data))
			},
			"": func(t *rapid.T) {
				size, _ := g.Size()
				require.EqualValues(t, len(plain.Data), size)
			},
		})
	})
}
