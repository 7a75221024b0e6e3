package electric

import (
	"encoding/json"

	"github.com/tabstep/tabstep/internal/source"
)

// A Mode says which rows a source brings.
type Mode string

// The modes.
const (
	// Eager follows the shape's whole log. It is the default.
	Eager Mode = "eager"
	// OnDemand follows a log of changes only, and fetches subsets.
	OnDemand Mode = "on-demand"
	// Progressive does both until the whole log has been published, and is eager from then on.
	Progressive Mode = "progressive"
)

// Settings is what a collection declares of its shape.
type Settings struct {
	URL    string            `json:"url"`
	Params map[string]string `json:"params"`
	// Repeats has the values before the last, of each parameter that the app's URL repeats.
	Repeats map[string][]string `json:"repeats"`
	// Headers is true if the page must be asked for headers before each request.
	Headers bool `json:"headers"`
	Mode    Mode `json:"mode"`
	// SSE asks for server-sent events in place of long polls.
	SSE bool `json:"sse"`
	// Names gives the server's name for each column that the app calls otherwise.
	Names map[string]string `json:"names"`
	// PartitionParams is true if the page must be asked for each partition's parameters.
	PartitionParams bool `json:"partitionParams,omitempty"`
	// EvictIfForbidden has the rows evicted after a 403.
	EvictIfForbidden bool `json:"evictIfForbidden,omitempty"`
}

// Define is the [source.Kind] of this package.
func Define(text []byte) (source.Definition, error) {
	var settings Settings
	err := json.Unmarshal(text, &settings)
	return settings.definition(), err
}

// DefineForPreview is the [source.Kind] for previews. A progressive shape is too large
// to be fetched whole for one, so it is fetched on demand.
func DefineForPreview(text []byte) (source.Definition, error) {
	var settings Settings
	err := json.Unmarshal(text, &settings)
	if settings.Mode == Progressive {
		settings.Mode = OnDemand
	}
	return settings.definition(), err
}

func (s Settings) definition() source.Definition {
	return source.Definition{
		New:                 func(host source.Host) source.Source { return New(s, host) },
		OnDemand:            s.Mode == OnDemand,
		CanJoinGroup:        s.Mode != OnDemand && s.Mode != Progressive,
		CanPartition:        true,
		AsksPartitionParams: s.PartitionParams,
		EvictsIfForbidden:   s.EvictIfForbidden,
	}
}
