package devserver

import (
	"strings"
	"sync"
)

const (
	maxCachedResponses = 1000
	maxCachedBodyBytes = 64 << 20
)

// responseCache is the CDN of a cached fault. Its responses never expire, but the oldest make room for new ones. The
// zero value is an empty cache.
type responseCache struct {
	mu      sync.Mutex
	byQuery map[string]response
	// queries holds the keys of byQuery, oldest first.
	queries   []string
	bodyBytes int
}

// answer returns the earlier response to a URL's query, or else the response of serve.
func (c *responseCache) answer(query string, serve func() response) response {
	if earlier, found := c.find(query); found {
		return earlier
	}
	resp := serve()
	if strings.HasPrefix(resp.header.Get("Cache-Control"), "public") {
		c.add(query, resp)
	}
	return resp
}

func (c *responseCache) find(query string) (response, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	resp, found := c.byQuery[query]
	return resp, found
}

// add keeps a response, unless a concurrent request has added one for the same query.
func (c *responseCache) add(query string, resp response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, found := c.byQuery[query]; found {
		return
	}
	if c.byQuery == nil {
		c.byQuery = map[string]response{}
	}
	c.byQuery[query] = resp
	c.queries = append(c.queries, query)
	c.bodyBytes += len(resp.body)
	for len(c.queries) > maxCachedResponses || c.bodyBytes > maxCachedBodyBytes {
		oldest := c.queries[0]
		c.queries = c.queries[1:]
		c.bodyBytes -= len(c.byQuery[oldest].body)
		delete(c.byQuery, oldest)
	}
}
