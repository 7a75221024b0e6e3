// Package wire owns the messages between workers, and their binary encoding: from a runtime to
// the store, from the store to runtimes, and between runtimes.
package wire

import (
	"encoding/binary"
	"errors"

	"github.com/tabstep/tabstep/internal/fault"
)

// Version is the version of every message, the page's too. It is the first byte of each here.
const Version = 4

// A Greeting tells other tabs of the sender's version, and has no fields. Every release keeps to this: a tab
// greets [All] as it opens and wakes, and whenever it hears a lower version. One that hears a higher version
// is outdated.
type Greeting struct{}

func (*Greeting) code(*codec) {}

// FromOlder reports whether a message is from an earlier release.
func FromOlder(data []byte) bool { return len(data) > 0 && data[0] < Version }

var errDamaged = errors.New("a message between tabs is damaged")

// A Message travels between workers.
type Message interface {
	// code lists the message's fields once, for both writing and reading.
	code(c *codec)
}

// A Packet is an encoded message and the channel to post it on.
type Packet struct {
	To   string
	Data []byte
}

// The channels of one database. Each tab also has its own, named by its id.
const (
	// Inbox is heard by the store.
	Inbox = "store"
	// All is heard by every runtime but the sender.
	All = "all"
)

// Pack encodes a message for a channel.
func Pack(to string, m Message) Packet {
	c := codec{data: []byte{Version}}
	union(&c, &m, messageKinds)
	return Packet{to, c.data}
}

// Unpack decodes a message. Batches in it share memory with data.
func Unpack(data []byte) (m Message, err error) {
	if len(data) == 0 {
		return nil, errDamaged
	}
	if data[0] > Version {
		return nil, fault.New(fault.Outdated, "another tab runs a newer release of tabstep; reload this one")
	}
	c := codec{data: data[1:], reading: true, damaged: data[0] != Version}
	union(&c, &m, messageKinds)
	if c.damaged || len(c.data) > 0 {
		return nil, errDamaged
	}
	return m, nil
}

type codec struct {
	// data is what has been written, or what is left to read.
	data             []byte
	reading, damaged bool
}

func number[T ~uint8 | ~int | ~int64 | ~uint64](c *codec, fields ...*T) {
	for _, field := range fields {
		if !c.reading {
			c.data = binary.AppendUvarint(c.data, uint64(*field))
		} else if n, size := binary.Uvarint(c.data); size > 0 {
			*field, c.data = T(n), c.data[size:]
		} else {
			c.damaged = true
		}
	}
}

// length codes the size of something whose every part takes at least a byte.
func (c *codec) length(n int) int {
	number(c, &n)
	if c.reading && (n < 0 || n > len(c.data)) {
		c.damaged = true
		return 0
	}
	return n
}

func text[T ~string | ~[]byte](c *codec, fields ...*T) {
	for _, field := range fields {
		if n := c.length(len(*field)); !c.reading {
			c.data = append(c.data, *field...)
		} else if n > 0 {
			*field, c.data = T(c.data[:n:n]), c.data[n:]
		}
	}
}

func (c *codec) flags(fields ...*bool) {
	var bits uint64
	for i, field := range fields {
		if *field {
			bits |= 1 << i
		}
	}
	number(c, &bits)
	for i, field := range fields {
		*field = bits>>i&1 == 1
	}
}

func (c *codec) fault(e *fault.Error) {
	text(c, &e.Code)
	text(c, &e.Message)
}

func (c *codec) texts(field *[]string) {
	list(c, field, func(s *string, c *codec) { text(c, s) })
}

func list[T any](c *codec, field *[]T, each func(*T, *codec)) {
	n := c.length(len(*field))
	for i := 0; i < n && !c.damaged; i++ {
		if c.reading {
			*field = append(*field, *new(T))
		}
		each(&(*field)[i], c)
	}
}

// A kind is one alternative of a union. Its place in a list is its number on the wire.
type kind struct {
	is   func(any) bool
	make func() any
}

func kindOf[T any]() kind {
	return kind{func(m any) bool { _, ok := m.(*T); return ok }, func() any { return new(T) }}
}

func union[T Message](c *codec, field *T, kinds []kind) {
	var n int
	for !c.reading && !kinds[n].is(*field) {
		n++
	}
	number(c, &n)
	if n < 0 || n >= len(kinds) {
		c.damaged = true
		return
	}
	if c.reading {
		*field = kinds[n].make().(T)
	}
	(*field).code(c)
}

var messageKinds = []kind{
	kindOf[Ping](), kindOf[Pong](), kindOf[Request](), kindOf[Reply](), kindOf[Notice](),
	kindOf[AskStatus](), kindOf[OwnerStatus](), kindOf[Demand](), kindOf[CancelDemand](), kindOf[DemandServed](), kindOf[Retry](),
	kindOf[Greeting](), kindOf[WhoWatches](), kindOf[Watching](), kindOf[Uses](), kindOf[SweepSoon](),
}

var bodyKinds = []kind{
	kindOf[Declare](), kindOf[Commit](), kindOf[Reset](), kindOf[Read](), kindOf[FetchNotices](), kindOf[HasTxid](),
	kindOf[Write](), kindOf[RecordOutcome](), kindOf[FindUnconfirmed](), kindOf[Select](), kindOf[SQL](),
	kindOf[FindRowsToMigrate](), kindOf[SealForWipe](), kindOf[AcknowledgeLoss](), kindOf[Explain](),
	kindOf[StageSlice](), kindOf[IndexStage](), kindOf[PublishStage](), kindOf[ReadNested](), kindOf[CommitGroup](),
	kindOf[Sweep](), kindOf[Evict](), kindOf[ConfirmUnseen](), kindOf[FindAwaited](), kindOf[ListPartitions](),
	kindOf[BeginUpload](), kindOf[RecordOutcomes](),
}
