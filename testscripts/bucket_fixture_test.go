package testscripts

import (
	"io/fs"
	"os"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/testkit/buckettest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// database/bucket holds the objects of a database in a bucket. Never regenerate it: every later version must pass this.
func TestAStoredBucketStillOpens(t *testing.T) {
	memory, objects := &buckettest.Memory{}, os.DirFS("database/bucket")
	streamtest.Must(t, fs.WalkDir(objects, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(objects, name)
		if err == nil {
			_, err = memory.Do(bucket.Request{Verb: bucket.Put, Name: "kept/" + name, Data: data})
		}
		return err
	}))
	buckettest.Use(t, memory)
	want, err := os.ReadFile("database/bucket.jsonl")
	streamtest.Must(t, err)
	dir, setUp := t.TempDir(), "export DELTAPIPE_DB="+buckettest.URL+"/kept; "
	if got := testbin.Output(t, dir, setUp+"deltapipe check && tau | grep -v unobserved | sed '1s/,.events.*/}/'"); got != string(want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if got := testbin.Output(t, dir, setUp+"deltapipe incr User:3 n --time 240 >/dev/null && deltapipe compact && deltapipe check && deltapipe get User:3 n"); got != "2\n" {
		t.Errorf("after one more increment, n is %s", got)
	}
}
