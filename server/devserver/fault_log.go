package devserver

import (
	"net/http"

	"github.com/tabstep/tabstep/server/devserver/shapes"
)

// The faults in this file give a well-formed response that misleads a client about how far a log has got.

// misleads reports whether the fault leaves its response well formed.
func (f *fault) misleads() bool {
	switch f.Kind {
	case "early-watermark", "late-watermark", "no-last", "cached":
		return true
	}
	return false
}

// suits reports whether the fault's kind can affect such a request. Other requests do not count against the fault.
func (f *fault) suits(record *requestRecord) bool {
	// The response to -1 has neither changes nor an up-to-date message.
	followsLog := !record.Subset && record.Offset != "-1"
	mayBringChanges := followsLog && record.Offset != "now"
	// The watermark faults spare SSE, whose up-to-date message always has the shape's own position.
	switch f.Kind {
	case "early-watermark":
		return mayBringChanges && !record.SSE
	case "late-watermark":
		return followsLog && !record.SSE
	case "no-last":
		return mayBringChanges
	case "cached":
		return record.Method == http.MethodGet && !record.Subset && !record.Live && !record.SSE
	}
	return true
}

// canHit reports whether any request that the fault is aimed at suits its kind.
func (f *fault) canHit() bool {
	if f.Uploads {
		return !f.misleads()
	}
	isTrue := func(field *bool) bool { return field != nil && *field }
	plainest := requestRecord{
		Method: http.MethodGet,
		Live:   isTrue(f.Live),
		Subset: isTrue(f.Subset),
		SSE:    isTrue(f.SSE),
	}
	if f.Offset != nil {
		plainest.Offset = string(*f.Offset)
	}
	return f.suits(&plainest)
}

// distort returns what the fault makes of a read that began after an offset. A nil fault changes nothing.
func (f *fault) distort(read logRead, after shapes.Offset) logRead {
	if f == nil {
		return read
	}
	switch f.Kind {
	case "early-watermark":
		if !read.chunk.InSnapshot() {
			read.chunk = shapes.EmptyChunk(after)
			read.head = read.chunk.End
		}
	case "late-watermark":
		read.lsn = read.chunk.End.LSN
	case "no-last":
		read.chunk.RemoveLastHeaders()
	}
	return read
}
