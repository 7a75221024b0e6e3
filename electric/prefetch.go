package electric

// A prefetch is the request for the next chunk, made as soon as this one's headers say
// where that starts. Nothing of it is believed before its turn.
type prefetch struct {
	handle, offset string
	call           *call
	// last is the latest news of it. Once taken, its news goes to the stream.
	last  *Response
	taken bool
}

func (st *stream) prefetch(head Response) {
	handle, offset := head.Header["electric-handle"], head.Header["electric-offset"]
	_, upToDate := head.Header["electric-up-to-date"]
	if st.ahead != nil || st.live || st.demand != nil || upToDate || head.Status != 200 ||
		handle == "" || handle == st.at.Expired || offset == "" || offset == st.at.Offset {
		return
	}
	p := &prefetch{handle: handle, offset: offset}
	st.ahead = p
	next := position{Handle: handle, Offset: offset}
	p.call = st.Source.call(Request{URL: st.url(st.params(next), false)}, nil, func(r Response) {
		if p.last = &r; p.taken {
			st.hear(r, 0)
		}
	})
}

// takePrefetch makes the prefetch the stream's request, if it is the one that is due.
func (st *stream) takePrefetch() bool {
	p := st.ahead
	if p == nil || p.handle != st.at.Handle || p.offset != st.at.Offset || st.live || st.uncached {
		st.dropPrefetch()
		return false
	}
	st.ahead, st.call, p.taken = nil, p.call, true
	if p.last == nil {
		return true
	}
	// The next chunk can be on its way while this one is read, even if all of it has come.
	st.prefetch(*p.last)
	st.hear(*p.last, 0)
	return true
}

func (st *stream) dropPrefetch() {
	if st.ahead != nil {
		st.ahead.call.hangUp()
		st.ahead = nil
	}
}
