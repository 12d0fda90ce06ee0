package ingest_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// commits makes versions of a file from words such as a@5: the hash a, dated 5. Each holds its own hash.
func commits(t *testing.T, history string) (sources []source.Source) {
	for word := range strings.FieldsSeq(history) {
		hash, seconds, _ := strings.Cut(word, "@")
		at, err := stream.ParseSeconds([]byte(seconds))
		streamtest.Must(t, err)
		commit := &source.Commit{Hash: hash, File: "f.json", Time: at}
		sources = append(sources, commit.Source(func(use func(io.Reader) error) error { return use(strings.NewReader(fmt.Sprintf(`{"in":%q}`, hash))) }))
	}
	return sources
}

func TestALaterRunTakesOnlyNewCommits(t *testing.T) {
	for _, c := range []struct{ history, stored, warning string }{
		{"a@1 b@5", "", ""},
		{"a@1 b@5 c@5 d@6", "c@5 d@6", ""},
		{"a@1 b@5 c@3 d@6", "c@5 d@6", "before its predecessor"},
		{"a@1 x@5 y@7", "y@7", "is not in this history"},
		{"a@1 b@5 c@200000000000 d@6", "d@6", "in the future"},
	} {
		s := newSite(t)
		options := ingest.Options{Class: "P", IDs: []string{"@single"}, Zone: time.UTC, SkipBad: true, Warn: s.warn}
		streamtest.Must(t, ingest.Run(t.Context(), options, s.book(), commits(t, "a@1 b@5")))
		s.added(`1 create P:1 in="a"`, `5 update P:1 in="b"`)
		streamtest.Must(t, ingest.Run(t.Context(), options, s.book(), commits(t, c.history)))
		var want []string
		for word := range strings.FieldsSeq(c.stored) {
			hash, seconds, _ := strings.Cut(word, "@")
			want = append(want, fmt.Sprintf("%s update P:1 in=%q", seconds, hash))
		}
		s.added(want...)
		s.warned(strings.FieldsFunc(c.warning, func(r rune) bool { return r == ',' })...)
	}
}
