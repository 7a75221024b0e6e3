package main

import "encoding/binary"

// sharePanics has all jumps to blocks that panic alike go to one of them. Go writes one for each check of an
// index or a pointer, only so that a stack trace can give its line.
func (f *function) sharePanics() {
	shared := map[*block]*block{}
	byEffect := map[string]*block{}
	for _, b := range f.blocks {
		if b.panicName == "" || len(b.targets()) > 0 || len(b.returnAddresses()) != 1 {
			continue
		}
		effect := f.effectOf(b)
		if byEffect[effect] == nil {
			byEffect[effect] = b
		}
		shared[b] = byEffect[effect]
	}
	f.retarget(func(b *block) *block {
		if shared[b] != nil {
			return shared[b]
		}
		return b
	})
}

// effectOf returns a block's code, with all that the runtime would look up by its return address in place of that.
func (f *function) effectOf(b *block) string {
	var effect []byte
	for _, in := range b.code {
		if in.op != opReturnAddress {
			effect = appendInstructions(effect, in)
			continue
		}
		pc := int(in.arg)
		effect = binary.AppendVarint(effect, int64(f.symbol.frameSizes.at(pc)))
		// After a nil pointer the runtime takes the frame for dead, or for being at its deferred calls.
		if b.panicName != nilPanic {
			effect = binary.AppendVarint(effect, int64(f.symbol.stackMaps.at(pc-1)))
		}
	}
	return string(effect)
}
