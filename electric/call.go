package electric

import (
	"net/url"
	"strconv"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/wait"
)

const (
	// silence is how long a request may bring no bytes. Electric answers a long poll
	// within 20 seconds, and keeps a stream of events alive as often.
	silence = 45 * time.Second
	// MaxResponseBytes bounds a response, which is held whole. A chunk of a log has
	// about 10 MiB, but nothing else bounds a subset without a limit.
	MaxResponseBytes = 128 << 20
)

// A Host does the source's I/O. A cancelled call never calls back.
type Host struct {
	// Fetch calls hear any number of times with a partial response, then once with a whole one.
	Fetch func(request Request, hear func(Response)) (cancel func())
	// Headers asks the app for a request's headers.
	Headers func(done func(map[string]string, error)) (cancel func())
}

// A Request is a GET or, if it has a body, a POST of JSON.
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
	Partial bool
	Status  int
	// Header has lower-case names.
	Header map[string]string
	// Body comes whole at the end, except that a stream of events comes as it arrives.
	Body string

	// Failure is the browser's word for why there is no whole response.
	Failure string
	// TooLarge is true if the body was given up at [MaxResponseBytes].
	TooLarge bool
	// Crowded is true if a live request was not made, for want of a connection to spare.
	Crowded bool

	// err is why there is no whole response, in the source's own words.
	err error
}

// A call is one request, from the asking for its headers to its last byte.
type call struct {
	cancel   func()
	deadline *wait.Timer
}

func (s *Source) call(request Request, hear func(Response)) *call {
	c := &call{}
	end := func(r Response) {
		c.hangUp()
		switch {
		case r.TooLarge:
			r.err = fault.New(fault.TooLarge, "%s sent a response of over %d MiB; give the query a limit, or the server a smaller chunk size", s.settings.URL, MaxResponseBytes>>20)
		case r.Failure != "":
			r.err = fault.New(fault.Network, "%s could not be reached, or its answer was cut short (%s); if it is up, check its CORS headers", s.settings.URL, r.Failure)
		}
		hear(r)
	}
	extend := func() {
		c.deadline.Stop()
		c.deadline = s.run.Clock.After(silence, func() {
			end(Response{err: fault.New(fault.Network, "%s gave no answer for %v; trying again", s.settings.URL, silence)})
		})
	}
	fetch := func(headers map[string]string, err error) {
		if request.Headers = headers; err != nil {
			end(Response{err: err})
			return
		}
		c.cancel = s.host.Fetch(request, func(r Response) {
			if !r.Partial {
				end(r)
				return
			}
			extend()
			hear(r)
		})
	}
	if extend(); s.settings.Headers {
		c.cancel = s.host.Headers(fetch)
	} else {
		fetch(nil, nil)
	}
	return c
}

func (c *call) hangUp() {
	if c != nil {
		c.deadline.Stop()
		c.cancel()
	}
}

// params returns the shape's definition and a position in its log.
func (st *stream) params(at position) url.Values {
	params := url.Values{}
	for name, value := range st.settings.Params {
		params.Set(name, value)
	}
	if st.demand != nil {
		// Changes come for rows that were never loaded, so each must bring its whole row.
		params.Set("log", "changes_only")
		params.Set("replica", "full")
	}
	params.Set("offset", at.Offset)
	if at.Handle != "" && !at.starting() {
		params.Set("handle", at.Handle)
	}
	if at.Expired != "" && at.starting() {
		params.Set("expired_handle", at.Expired)
	}
	return params
}

// url sorts the parameters, so that a CDN sees one address from all clients at one position.
func (s *Source) url(params url.Values, uncached bool) string {
	if uncached {
		params.Set("cache-buster", strconv.FormatUint(s.run.Clock.Random(), 36))
	}
	return s.settings.URL + "?" + params.Encode()
}
