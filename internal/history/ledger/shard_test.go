package ledger_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func parseShard(t *testing.T, text string) shard.Shard {
	s, err := shard.Parse(text)
	streamtest.Must(t, err)
	return s
}

func keyIn(s shard.Shard) string {
	for n := 0; ; n++ {
		if key := fmt.Sprint("P:", n); s.Has(key) {
			return key
		}
	}
}

func TestAShardIsClaimedForGood(t *testing.T) {
	for _, c := range []struct{ held, brought, after, refusal string }{
		{"", "", "", ""},
		{"", "1/2", "1/2", ""},
		{"1/2", "1/2", "1/2", ""},
		{"1/2", "2/2", "1/2", "give --shard 1/2"},
		{"1/2", "1/3", "1/2", "give --shard 1/2"},
		{"1/2", "", "1/2", "give --shard 1/2"},
	} {
		class, feed := newLogged(t), &ledger.Feed{Shard: parseShard(t, c.held)}
		class.Meta.Shard = feed.Shard
		for _, err := range []error{class.Claim(parseShard(t, c.brought)), feed.Claim("f", parseShard(t, c.brought))} {
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%+v: got %v", c, err)
			}
		}
		if want := parseShard(t, c.after); class.Meta.Shard != want || feed.Shard != want {
			t.Errorf("%+v: the class holds %v and the feed %v", c, class.Meta.Shard, feed.Shard)
		}
	}
}

func TestAShardHoldsOnlyItsOwnRecords(t *testing.T) {
	l, ours, theirs := newLogged(t), parseShard(t, "1/2"), parseShard(t, "2/2")
	l.put(1, keyIn(ours), `{}`)
	if err := l.Claim(theirs); err == nil || !strings.Contains(err.Error(), "holds records outside shard 2/2") {
		t.Errorf("claiming the other shard: got %v", err)
	}
	streamtest.Must(t, l.Claim(ours))
	if err := l.Put(2*second, keyIn(theirs), []byte(`{}`)); err == nil || !strings.Contains(err.Error(), "is outside shard 1/2") {
		t.Errorf("adding the other shard's record: got %v", err)
	}
	l.wrote("1 create " + keyIn(ours))
}
