package electric

import (
	"slices"
	"strconv"
	"time"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/source"
	"github.com/tabstep/tabstep/internal/wait"
)

// A response is news of a request, with what the source itself has found out.
type response struct {
	source.Response
	// err is why there is no whole response, in the source's own words.
	err error
	// silent is true if the source gave up waiting for the server's bytes.
	silent bool
}

// A call is one request, from the asking for its headers to its last byte.
type call struct {
	source     *Source
	onResponse func(response)
	cancel     func()
	// sent is true once the app has given its headers.
	sent bool
	// keepWaiting, unless it is nil, is asked after each silence whether to wait through another.
	keepWaiting func(waited time.Duration) bool
	deadline    *wait.Timer
}

func (s *Source) call(request source.Request, keepWaiting func(time.Duration) bool, onResponse func(response)) *call {
	c := &call{source: s, onResponse: onResponse, keepWaiting: keepWaiting}
	fetch := func(headers map[string]string, err error) {
		if err != nil {
			c.end(response{err: err})
			return
		}
		request.Headers = headers
		c.sent = true
		c.cancel = s.host.Fetch(request, c.progress)
	}
	c.watch(s.run.Clock.Now())
	if s.settings.Headers {
		c.cancel = s.host.Headers(fetch)
	} else {
		fetch(nil, nil)
	}
	return c
}

// watch ends the call if it stays silent. heardAt is when it began, or last brought bytes.
func (c *call) watch(heardAt time.Duration) {
	clock := c.source.run.Clock
	c.deadline.Stop()
	c.deadline = clock.After(silence, func() {
		waited := clock.Now() - heardAt
		if c.sent && c.keepWaiting != nil && c.keepWaiting(waited) {
			c.watch(heardAt)
			return
		}
		err := fault.New(fault.Network, "%s gave no answer for %v; trying again", c.source.settings.URL, waited.Round(time.Second))
		c.end(response{err: err, silent: c.sent})
	})
}

func (c *call) progress(news source.Response) {
	r := response{Response: news}
	if !r.Partial {
		c.end(r)
		return
	}
	c.watch(c.source.run.Clock.Now())
	c.onResponse(r)
}

func (c *call) end(r response) {
	c.stop()
	url := c.source.settings.URL
	switch {
	case r.TooLarge:
		r.err = fault.New(fault.TooLarge, "%s sent a response of over %d MiB; give the query a limit, or the server a smaller chunk size", url, source.MaxResponseBytes>>20)
	case r.Failure != "":
		r.err = fault.New(fault.Network, "%s could not be reached, or its answer was cut short (%s); if it is up, check its CORS headers", url, r.Failure)
	}
	c.onResponse(r)
}

func (c *call) stop() {
	if c != nil {
		c.deadline.Stop()
		c.cancel()
	}
}

// params returns the shape's definition and a position in its log.
func (st *stream) params(at position) queryParams {
	params := queryParams{}
	for name, value := range st.settings.Params {
		params[name] = slices.Concat(st.settings.Repeats[name], []string{value})
	}
	if at.Enclosed {
		params.set("where", enclose(st.settings.Params["where"]))
	}
	if st.forSubsets != nil {
		// Changes come for rows that were never loaded, so each must bring its whole row.
		params.set("log", "changes_only")
		params.set("replica", "full")
	}
	params.set("offset", at.Offset)
	if at.Handle != "" && !at.starting() {
		params.set("handle", at.Handle)
	}
	if at.Expired != "" && at.starting() {
		params.set("expired_handle", at.Expired)
	}
	return params
}

// url sorts the parameters, so that a CDN sees one address from all clients at one position.
func (s *Source) url(params queryParams, uncached bool) string {
	if uncached {
		params.set("cache-buster", strconv.FormatUint(s.run.Clock.Random(), 36))
	}
	return s.settings.URL + "?" + params.encode()
}
