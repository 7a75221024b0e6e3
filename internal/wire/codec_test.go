package wire

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
)

// A filler gives every field a value of its own, so that none can be dropped or
// taken for another. Of the flags it sets only one, for the same reason.
type filler struct {
	count, flags, flag int
	body               kind
}

func (f *filler) fill(v reflect.Value) {
	f.count++
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	case reflect.Interface:
		made := f.body
		if v.Type() == reflect.TypeFor[SourceRequest]() {
			made = memberKinds[f.count%len(memberKinds)]
		}
		v.Set(reflect.ValueOf(made.make()))
		f.fill(v.Elem().Elem())
	case reflect.Bool:
		v.SetBool(f.flags == f.flag)
		f.flags++
	case reflect.String:
		v.SetString(fmt.Sprint("é\x00", f.count))
	case reflect.Int, reflect.Int64:
		v.SetInt(-int64(f.count))
	default:
		v.SetUint(1<<63 | uint64(f.count))
	}
}

// filled returns every kind of message, with every kind of body and each flag in turn.
func filled() (all []Message) {
	for _, message := range messageKinds {
		bodies := bodyKinds[:1]
		if message.is(&Request{}) {
			bodies = bodyKinds
		}
		for _, body := range bodies {
			for flag, flags := 0, 1; flag < flags; flag++ {
				m, f := message.make().(Message), filler{flag: flag, body: body}
				f.fill(reflect.ValueOf(m).Elem())
				all, flags = append(all, m), f.flags
			}
		}
	}
	return all
}

func TestEveryFieldOfEveryMessageSurvives(t *testing.T) {
	for _, m := range filled() {
		got, err := Unpack(Pack(All, m).Data)
		require.NoError(t, err)
		assert.Equal(t, m, got)
	}
}

func TestCutOrPaddedMessagesAreRefused(t *testing.T) {
	for _, m := range filled() {
		data := Pack(All, m).Data
		for size := range data {
			_, err := Unpack(data[:size])
			require.ErrorIs(t, err, errDamaged, "%T cut to %d bytes", m, size)
		}
		_, err := Unpack(append(data, 0))
		require.ErrorIs(t, err, errDamaged)
	}
}

func TestOtherVersionsAreRefused(t *testing.T) {
	data := Pack(All, &Retry{}).Data
	for version, code := range map[byte]fault.Code{Version - 1: fault.Internal, Version + 1: fault.Outdated} {
		data[0] = version
		_, err := Unpack(data)
		assert.Equal(t, code, fault.From(err).Code)
	}
}

func FuzzUnpack(f *testing.F) {
	for _, m := range filled() {
		f.Add(Pack(All, m).Data)
	}
	f.Add([]byte{Version, 200, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := Unpack(data); err == nil {
			again, err := Unpack(Pack(All, m).Data)
			require.NoError(t, err)
			require.Equal(t, m, again)
		}
	})
}
