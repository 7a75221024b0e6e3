package electric

import "github.com/tabstep/tabstep/internal/source"

// A prefetch is the request for the next chunk, made as soon as this one's headers say
// where that starts. Nothing of it is believed before its turn.
type prefetch struct {
	handle, offset string
	call           *call
	// last is the latest news of it. Once taken, its news goes to the stream.
	last  *response
	taken bool
}

func (st *stream) prefetch(head response) {
	handle, offset := head.Header["electric-handle"], head.Header["electric-offset"]
	_, upToDate := head.Header["electric-up-to-date"]
	isCatchingUp := !st.live && st.forSubsets == nil && !upToDate
	namesNextChunk := head.Status == 200 && handle != "" && handle != st.at.Expired && offset != "" && offset != st.at.Offset
	if st.prefetched != nil || !isCatchingUp || !namesNextChunk {
		return
	}
	p := &prefetch{handle: handle, offset: offset}
	st.prefetched = p
	next := position{Handle: handle, Offset: offset}
	p.call = st.call(source.Request{URL: st.url(st.params(next), false)}, nil, func(r response) {
		p.last = &r
		if p.taken {
			st.onResponse(r, 0)
		}
	})
}

// takePrefetch makes the prefetch the stream's request, if it is the one that is due.
func (st *stream) takePrefetch() bool {
	p := st.prefetched
	isForPosition := p != nil && p.handle == st.at.Handle && p.offset == st.at.Offset
	if !isForPosition || st.live || st.uncached {
		st.dropPrefetch()
		return false
	}
	st.prefetched = nil
	st.cancelWait = p.call.stop
	p.taken = true
	if p.last == nil {
		return true
	}
	// The next chunk can be on its way while this one is read, even if all of it has come.
	st.prefetch(*p.last)
	st.onResponse(*p.last, 0)
	return true
}

func (st *stream) dropPrefetch() {
	if st.prefetched != nil {
		st.prefetched.call.stop()
		st.prefetched = nil
	}
}
