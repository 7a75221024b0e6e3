package source

// MaxResponseBytes bounds a response, which is held whole. A chunk of Electric's log has
// about 10 MiB, but nothing else bounds a subset without a limit.
const MaxResponseBytes = 128 << 20

// A Request is a GET or, if it has a body, a POST of JSON. A POST may be sent twice, so it must be safe to
// repeat.
type Request struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	// Live is true if the server will hold the connection until something changes.
	Live bool `json:"live,omitempty"`
}

// A Response is news of a request.
type Response struct {
	// Partial is true while more is coming.
	Partial bool `json:"partial,omitempty"`
	Status  int  `json:"status,omitempty"`
	// Header has lower-case names.
	Header map[string]string `json:"header,omitempty"`
	// Body comes whole at the end, except that a stream of events comes as it arrives.
	Body string `json:"-"`

	// Failure is the browser's word for why there is no whole response.
	Failure string `json:"failure,omitempty"`
	// TooLarge is true if the body was given up at [MaxResponseBytes].
	TooLarge bool `json:"tooLarge,omitempty"`
	// NoConnection is true if a live request was not made, for want of a connection to spare.
	NoConnection bool `json:"noConnection,omitempty"`
}
