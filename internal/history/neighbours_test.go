package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
)

func TestOtherObjectsUnderThePrefixAreLeftAlone(t *testing.T) {
	memory := &buckettest.Memory{Page: 2}
	others := []string{"index.html", "objects.d/", "objects.d/1-screenshot-2.png", "objects.d/1-screenshot-old.json.zst", "objects.d/objects.d/1-abcdefghij-1.cols"}
	for _, name := range others {
		must(t, bucket.Store(memory.Do).Put(name, []byte("theirs"), ""))
	}
	pollRange(t, urlOf(memory), 0, 9)
	must(t, small(urlOf(memory), nil).Erase("a:even", nil))
	for _, name := range others {
		if string(memory.Objects()[name]) != "theirs" {
			t.Errorf("%s is gone", name)
		}
	}
}

func TestAnotherProgramsManifestIsNoDamage(t *testing.T) {
	memory := &buckettest.Memory{}
	must(t, bucket.Store(memory.Do).Put("manifest.json", []byte(`{"name": "a web app"}`), ""))
	if err := poll(small(urlOf(memory), nil), 0); !strings.Contains(fmt.Sprint(err), "belongs to another program") || len(memory.Objects()) != 1 {
		t.Errorf("got %v", err)
	}
}
