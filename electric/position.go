package electric

import "encoding/json"

// The offsets at which a whole log and a log of changes are begun.
const (
	beginning = "-1"
	now       = "now"
)

// A position is a place in a shape's log. As JSON it is the stored cursor, and so
// part of the file format, which fixes the JSON names.
type position struct {
	Handle string `json:"handle"`
	Offset string `json:"offset"`
	// Skip is how many of the ops after Offset have been taken already, by a slice that
	// ended in the middle of a response.
	Skip int `json:"skip,omitempty"`
	// Expired is the handle before this one, which a cache may still be serving.
	Expired string `json:"expired,omitempty"`
	// Received counts the changes read from this log.
	Received int64 `json:"received"`
	// Tagged is true if the shape has a subquery. Such a log is consistent only where it
	// is up to date, and has offsets that cannot be worked out from its messages.
	Tagged bool `json:"tagged,omitempty"`

	// ChangesOnly is true for the log that goes with subsets. They and probes leave Guards.
	ChangesOnly bool    `json:"changesOnly,omitempty"`
	Guards      []guard `json:"guards,omitempty"`
	// NotEnums names the types that the server has refused to cast to text in a subset.
	NotEnums []string `json:"notEnums,omitempty"`
	// Invalidating is true in the cursor of a stage whose commit must give up the stored rows.
	Invalidating bool `json:"voiding,omitempty"`
	// Enclosed is true if the log's filter has an AND at its root that the app did not write.
	Enclosed bool `json:"enclosed,omitempty"`
}

func (p position) starting() bool { return p.Offset == beginning || p.Offset == now }

func (p position) cursor() string {
	text, _ := json.Marshal(p)
	return string(text)
}

// parseCursor reads a stored cursor, if it is one for the given kind of log.
func parseCursor(cursor string, changesOnly bool) (p position, ok bool) {
	ok = json.Unmarshal([]byte(cursor), &p) == nil && p.Handle != "" && p.ChangesOnly == changesOnly
	return p, ok
}
