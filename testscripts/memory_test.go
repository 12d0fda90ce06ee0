package testscripts

import (
	"runtime"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// Each case prepares its input, and then runs under a cap that holding every
// element, line or record would break. Go itself reserves about 100 MB of it.
func TestMemoryFollowsTheJob(t *testing.T) {
	testbin.Long(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux holds a Go program to ulimit -d")
	}
	const zeros = `{ printf '{"id":1,"a":['; yes 0, | tr -d '\n' | head -c 6000000; echo '0]}'; } >in; noam-ingest --id id in`
	for name, c := range map[string]struct{ prepare, capped, want string }{
		"a long array":         {zeros, `tau | noam-partition '/*/*/a[1]' EAO | pi --drop 'a[2]' | nu --no-header a | wc -c`, "6000002"},
		"identical lines":      {`yes '{"id":1}' | head -n 4000000 | gzip -1 >in`, `noam-ingest --id id in && tau | nu key`, "key\nrecord:1\n"},
		"identical table rows": {`{ echo id,x; yes 1,a | head -n 2000000; } >in`, `noam-ingest --id id in && tau | nu key x`, "x\nrecord:1\ta\n"},
		"one array of 90 MB": {
			`:`, `{ printf '['; yes "$(printf '{"id":1,"a":"%1000s"},' '')" | head -n 90000; echo '{"id":2}]'; } | noam-ingest --id id && tau | nu key`, "record:2",
		},
		"an array past the limit": {`:`, `{ printf '['; yes '"                              ",'; } | noam-ingest --id id 2>&1 | cat`, "limit of 512 MiB"},
		"a file of events": {
			`awk 'BEGIN { for (i = 0; i < 400000; i++) printf "{\"id\":1,\"t\":%d,\"i\":%d}\n", 1700000009 - i%10, i }' >in; mkdir tmp`,
			`TMPDIR=tmp noam-ingest --id id --events t in && deltapipe get record:1 i && rmdir tmp`, "399990",
		},
		"events in one array": {
			`awk 'BEGIN { printf "["; for (i = 0; i < 30000; i++) printf "{\"id\":1,\"t\":1,\"i\":%d}%5000s,", i, ""; print "{\"id\":2,\"t\":1}]" }' | gzip -1 >in`,
			`noam-ingest --id id --events t in && deltapipe get record:1 i`, "29999",
		},
		"many top-level fields": {
			`awk 'BEGIN { print "{\"t\":0,\"op\":\"begin\"}"; printf "{\"t\":0,\"op\":\"state\",\"key\":\"r:1\",\"set\":{"; ` +
				`for (i = 0; i < 350000; i++) printf "\"k%06d\":0,", i; print "\"a\":0}}\n{\"t\":1,\"op\":\"end\"}" }' >in`,
			`nu --format jsonl <in | tr -cd , | wc -c`, "350002",
		},
		"an export of many versions": {
			`awk 'BEGIN { printf "{\"t\":0,\"op\":\"begin\"}\n{\"t\":0,\"op\":\"state\",\"key\":\"r:1\",\"set\":{}}\n"; ` +
				`for (i = 1; i <= 20000; i++) printf "{\"t\":%d,\"op\":\"update\",\"key\":\"r:1\",\"set\":{\"a\":\"%8000d\",\"b\":\"%-8000d\"}}\n", i, i, i; ` +
				`print "{\"t\":20000,\"op\":\"end\"}" }' | gzip -1 >in`,
			`gzip -dc <in | deltapipe export -o rows.parquet && tail -c 4 rows.parquet`, "PAR1",
		},
		"advice on many records": {
			`awk 'BEGIN { for (i = 0; i < 40000; i++) printf "{\"id\":%d,\"a\":1,\"b\":{\"x\":1,\"y\":2}}\n", i }' >in; noam-ingest --id id in`,
			`tau | noam-advise 2>&1`, "a sample, by key, of about 1 in 3 of its 40000 records",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testbin.Output(t, dir, c.prepare)
			if got := testbin.Output(t, dir, "ulimit -d 280000; export GOMAXPROCS=2; "+c.capped); !strings.Contains(got, c.want) {
				t.Errorf("got %.500q, want %q", got, c.want)
			}
		})
	}
}
