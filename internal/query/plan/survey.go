package plan

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

// A Survey is what the planner must know of one database.
type Survey struct {
	Window
	Empty bool
	// Opening is a hash of the keys of the first instant, or "" if it has none.
	// Copies of a database agree on it, and shards of the records do not.
	Opening string
	// Shards has each class that tau reads, with the zero Shard if it records none.
	Shards map[string]shard.Shard `json:"Shares"`
	// Feeds has those that bring a shard of several classes.
	Feeds map[string]Feed
}

// A Feed holds its Shard of every class that it has fed to any database, though here it has fed only Classes.
type Feed struct {
	Shard   shard.Shard `json:"Share"`
	Classes []string
}

// TakeSurvey looks at the database that tau's --db names on this machine.
// It finds the Opening, which reads records, only if it is to be compared with others.
func TakeSurvey(call operator.Call, now stream.Time, compared bool) (s Survey, err error) {
	q, err := tau.QueryOf(call, now)
	if err != nil {
		return s, err
	}
	if view, err := db.Read(q.Dir); err == nil {
		s = SurveyShards(view, call.Values("class"))
		if len(view.Classes()) == 0 {
			s.Empty = true
			return s, nil
		}
	}
	q.Filter = tau.Filter{} // the survey is of the whole database
	asked, err := tau.Settle(q)
	if err != nil {
		return s, err
	}
	q.From, q.To, q.At = nil, nil, nil
	whole, err := tau.Settle(q)
	if err != nil {
		return s, err
	}
	s.Window = Window{asked.Begin, asked.End, asked.Inclusive, whole.Begin, whole.End}
	if compared {
		s.Opening, err = hashOpening(q, whole.Begin)
	}
	return s, err
}

// hashOpening hashes the stream of the keys at a time, or returns "" if there are none.
func hashOpening(q tau.Query, first stream.Time) (string, error) {
	var text bytes.Buffer
	q.At, q.Attrs, q.Zone = &first, []string{"@key"}, time.UTC
	if err := tau.Run(context.Background(), q, stream.NewWriter(&text), fault.Quiet); err != nil {
		return "", err
	}
	for line := range bytes.Lines(text.Bytes()) {
		if _, op, _ := stream.Peek(line); op == stream.State {
			return fmt.Sprintf("%x", sha256.Sum256(text.Bytes())), nil
		}
	}
	return "", nil
}

// SurveyShards returns a Survey with only the shards of the wanted classes, or of all.
func SurveyShards(view *db.View, wanted classglob.List) (s Survey) {
	s.Shards, s.Feeds = map[string]shard.Shard{}, map[string]Feed{}
	for _, class := range wanted.Among(view.Classes()) {
		s.Shards[class] = view.Class(class).Shard
	}
	for name, feed := range view.Feeds() {
		if !feed.Shard.IsWhole() {
			s.Feeds[name] = Feed{feed.Shard, feed.Classes}
		}
	}
	return s
}
