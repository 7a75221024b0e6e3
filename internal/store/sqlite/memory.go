package sqlite

import "github.com/ncruces/go-sqlite3"

// ReserveMemory sets room aside for SQLite's memory. The binding grows it as a slice, by copying, and
// a WebAssembly module gives nothing back, so each size that it had on the way would stay with
// the tab. Room that is never written to costs nothing. Only an extension is shown that memory.
func (c *Conn) ReserveMemory(bytes int) error {
	if bytes == 0 {
		return nil
	}
	//nolint:staticcheck // The method that replaces it needs Go 1.27.
	return sqlite3.ExtensionInit(c.Raw, func(env *sqlite3.ExtEnv) noExtension {
		env.Buf = append(make([]byte, 0, bytes), env.Buf...)
		return noExtension{}
	}, func() (_, _, _, _ int64) { return })
}

type noExtension struct{}

//nolint:revive // The binding gives it this name.
func (noExtension) Xsqlite3_extension_init(_, _, _ int32) int32 { return 0 }
