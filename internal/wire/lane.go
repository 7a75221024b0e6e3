package wire

// A Lane is a line of one tab's changing requests, which are numbered together and take
// effect in that order (W4). There are two, so that a write need not wait for sync.
type Lane uint8

const (
	// UserLane has the app's writes, and all else that is not a source's.
	UserLane Lane = iota
	// SyncLane has the commits of sources.
	SyncLane
	// Lanes is how many there are.
	Lanes
)

// LaneOf returns the lane of a changing request.
func LaneOf(body Body) Lane {
	if len(SourceRequestsIn(body)) > 0 {
		return SyncLane
	}
	return UserLane
}
