package electric

import (
	"net/url"
	"strconv"
)

// url returns the next request's address. Its parameters are sorted, so that a CDN
// sees the same address from every client at the same position.
func (s *Source) url() string {
	params := url.Values{}
	for name, value := range s.settings.Params {
		params.Set(name, value)
	}
	params.Set("offset", s.at.Offset)
	if s.at.Handle != "" {
		params.Set("handle", s.at.Handle)
	}
	if s.at.Expired != "" && s.at.Offset == beginning {
		params.Set("expired_handle", s.at.Expired)
	}
	if s.live {
		params.Set("live", "true")
		params.Set("cursor", s.liveCursor)
	}
	if s.uncached {
		params.Set("cache-buster", strconv.FormatUint(s.run.Clock.Random(), 36))
	}
	return s.settings.URL + "?" + params.Encode()
}
