package electric

import "time"

// Over HTTP/1.1 only a few shapes can hold a connection open. The others ask for changes now
// and then: less often as they grow in number and stay idle, unless someone is watching.

const (
	// shortestInterval and longestInterval bound the ceiling of the pause between two polls.
	shortestInterval = 2 * time.Second
	longestInterval  = time.Minute
	// watchedInterval is the longest pause of a shape that a query shows. It leaves the request
	// time to bring a change within five seconds.
	watchedInterval = 4200 * time.Millisecond
)

// polling is the state of a stream that has no connection of its own.
type polling struct {
	// on is true from the refusal of a live request until the next is tried.
	on bool
	// idle counts the pauses since the last change.
	idle int
	// The present pause began at since, and ends at due.
	since, due time.Duration
}

// pollLater has a stream that found no connection free ask for changes after a pause.
func (st *stream) pollLater() {
	p := &st.polling
	p.on = true
	p.idle++
	p.since = st.run.Clock.Now()
	shapes := time.Duration(st.host.OnPollPause())
	ceiling := min(max(shapes*st.run.Limits.PollSpacing, shortestInterval), longestInterval)
	st.pollAt(p.since + st.run.Clock.Backoff(p.idle, shortestInterval, ceiling))
	if st.confirmPoint.through != 0 {
		st.hurry()
	}
}

func (st *stream) pollAt(due time.Duration) {
	st.enter(betweenPolls)
	st.polling.due = due
	st.cancelWait = st.run.Clock.After(max(0, due-st.run.Clock.Now()), func() { st.catchUp(0) }).Stop
	st.nudgeIfBehind()
}

// pollsSlowly reports whether the stream is in a pause that is too long for a shape that is watched.
func (st *stream) pollsSlowly() bool {
	return st.phase == betweenPolls && st.polling.due > st.polling.since+watchedInterval
}

// hurry shortens a long pause, because someone waits for the shape's changes.
func (st *stream) hurry() {
	if st.pollsSlowly() {
		st.pollAt(st.polling.since + watchedInterval)
	}
}

// Polling implements [source.Poller].
func (s *Source) Polling() bool {
	return s.anyStream(func(st *stream) bool { return st.polling.on })
}

// PollsSlowly implements [source.Poller].
func (s *Source) PollsSlowly() bool { return s.anyStream((*stream).pollsSlowly) }

// Hurry implements [source.Poller].
func (s *Source) Hurry() {
	for _, st := range s.streams() {
		st.hurry()
	}
}
