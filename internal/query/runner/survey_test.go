package runner

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

func TestCopiesMustAgree(t *testing.T) {
	current, behind, part := plan.Site{Host: "a", Dir: "/db"}, plan.Site{Host: "b", Dir: "/db"}, plan.Site{Host: "c", Dir: "/db"}
	surveys := map[plan.Site]plan.Survey{
		current: {Window: plan.Window{End: 9}, Opening: "same"},
		behind:  {Window: plan.Window{End: 7}, Opening: "same"},
		part:    {Window: plan.Window{End: 9}, Opening: "other"},
	}
	if s, err := agreed([]plan.Site{current, behind}, surveys); err != nil || s.End != 7 {
		t.Errorf("the window ends at %d, which one copy has not reached; %v", s.End, err)
	}
	if _, err := agreed([]plan.Site{current, part}, surveys); err == nil || !strings.Contains(err.Error(), "a:/db and c:/db are not copies") {
		t.Errorf("a shard was taken for a copy: %v", err)
	}
	for i, site := range []plan.Site{current, part} {
		surveys[site] = plan.Survey{Shards: map[string]shard.Shard{"q": {Index: i + 1, Count: 3}}}
	}
	if _, err := agreed([]plan.Site{current, part}, surveys); err == nil {
		t.Error("two shards whose first instants are empty were taken for copies")
	}
}
