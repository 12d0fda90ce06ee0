package sigma

import "github.com/deltapipe/deltapipe/internal/model/flow"

// A queue holds events on disk, first in, first out. It writes one tape while it plays
// another, and frees each once it is played, so an endless stream does not fill the disk.
// The zero value is ready to use.
type queue struct {
	pushed, popped int64 // counts of events

	writing, playing flow.Tape
	player           *flow.Player
	playable         int64 // the count of popped events at which player is used up
}

func (q *queue) push(e *flow.Event) error {
	q.pushed++
	return q.writing.Take(e)
}

// pop returns the oldest event, which is valid until the next call. The queue must not be empty.
func (q *queue) pop() (*flow.Event, error) {
	if q.popped == q.playable {
		q.playing.Close()
		q.playing, q.writing, q.playable = q.writing, flow.Tape{}, q.pushed
		q.player = q.playing.Play()
	}
	q.popped++
	return q.player.Next()
}
