package cctools_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/cctools"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// play reads a history of the first days of 1970, so that times stay short.
func play(t testing.TB, from stream.Time, files map[string]string) (lines, warnings string) {
	dir := t.TempDir()
	streamtest.Must(t, os.Mkdir(filepath.Join(dir, "1970"), 0o755))
	for name, content := range files {
		streamtest.Must(t, os.WriteFile(filepath.Join(dir, "1970", name), []byte(content), 0o644))
	}
	var text strings.Builder
	out := stream.NewWriter(&text)
	history := cctools.Open(dir, func(w fault.Warning) {
		warnings += strings.ReplaceAll(w.Text, dir, "")
	})
	streamtest.Must(t, history.Play(from, from, stream.MaxTime, out))
	streamtest.Must(t, out.Flush())
	return text.String(), warnings
}

var cases = map[string]struct {
	files          map[string]string
	from           stream.Time
	want, warnings string
}{
	"escapes": {
		files: map[string]string{"0.log": "T 5\n" + `C h:1:a {"type":"q","a":"it\'s \\'","b":"caf\uffffffc3\uffffffa9 \u00c3\u00bc \u00e9\u0041","b2":1,"b2":2}` + "\n"},
		want:  `{"t":5,"op":"create","key":"q:h:1:a","set":{"a":"it's \\'","b":"café ü é\u0041","b2":2,"type":"q"}}`,
	},
	"old format": {
		files: map[string]string{
			"0.ckpt": "key a\ntype q\nload 0.5\nos GNU Linux\n\n",
			"0.log":  "T 5\nC b\nkey b\nup true\nzip 007\n\nt 2\nU a note two words\nU a load [1]\n",
		},
		want: `{"t":0,"op":"create","key":"q:a","set":{"load":0.5,"os":"GNU Linux","type":"q"}}
{"t":5,"op":"create","key":"record:b","set":{"up":true,"zip":"007"}}
{"t":7,"op":"update","key":"q:a","set":{"note":"two words"}}
{"t":7,"op":"update","key":"q:a","set":{"load":[1]}}`,
	},
	"run-together lines and a new type": {
		files: map[string]string{"0.log": "T 5\nC a {\"type\":\"q\",\"x\":1,\"y\":2}\nR a xt 1\nR a yM a {\"type\":\"no class\"}\nM gone {\"x\":1}\nT 3\nD a\n"},
		want: `{"t":5,"op":"create","key":"q:a","set":{"type":"q","x":1,"y":2}}
{"t":5,"op":"update","key":"q:a","unset":["x"]}
{"t":6,"op":"update","key":"q:a","unset":["y"]}
{"t":6,"op":"delete","key":"q:a"}
{"t":6,"op":"create","key":"record:a","set":{"type":"no class"}}
{"t":6,"op":"delete","key":"record:a"}`,
	},
	"unreadable lines": {
		files:    map[string]string{"0.log": "T 5\nC a {\"x\":1}\nM a {\"x\":\n???\nU a x 12"},
		want:     `{"t":5,"op":"create","key":"record:a","set":{"x":1}}`,
		warnings: "skipped 3 lines that could not be read; the first is /1970/0.log:3",
	},
	"a checkpoint cut between records": {
		files:    map[string]string{"0.ckpt": "{\n\"a\":{},\n"},
		want:     `{"t":0,"op":"create","key":"record:a","set":{}}`,
		warnings: "skipped 1 line that could not be read; the first is /1970/0.ckpt:3",
	},
	"days": {
		files: map[string]string{
			"0.log":  "T 5\nC a {\"x\":1}\nC b {}\n",
			"1.ckpt": "{\n\"bad\":\n{\"x\":nan},\n\"a\":\n{\"x\":2}}\n",
			"10.log": "T 864001\nC c {}\n",
		},
		from: 86400 * stream.Second,
		want: `{"t":86400,"op":"state","key":"record:a","set":{"x":1}}
{"t":86400,"op":"state","key":"record:b","set":{}}
{"t":86400,"op":"delete","key":"record:b"}
{"t":86400,"op":"update","key":"record:a","set":{"x":2}}
{"t":864000,"op":"delete","key":"record:a"}
{"t":864001,"op":"create","key":"record:c","set":{}}`,
		warnings: "skipped 1 line that could not be read; the first is /1970/1.ckpt:2",
	},
}

func TestFormats(t *testing.T) {
	for name, c := range cases {
		got, warnings := play(t, c.from, c.files)
		gotLines, wantLines := strings.Split(strings.TrimSpace(got), "\n"), strings.Split(c.want, "\n")
		same := len(gotLines) == len(wantLines)
		for i := 0; same && i < len(gotLines); i++ {
			same = streamtest.Encode(streamtest.Decode([]byte(gotLines[i]))) == streamtest.Encode(streamtest.Decode([]byte(wantLines[i])))
		}
		if !same || warnings != c.warnings {
			t.Errorf("%s: got\n%s%s", name, got, warnings)
		}
	}
}

func FuzzHistory(f *testing.F) {
	for _, c := range cases {
		f.Add(c.files["0.ckpt"]+c.files["1.ckpt"], c.files["0.log"])
	}
	f.Fuzz(func(t *testing.T, checkpoint, log string) {
		lines, _ := play(t, 0, map[string]string{"0.ckpt": checkpoint, "0.log": log})
		steps := streamtest.Replay(streamtest.Parse(t, `{"t":0,"op":"begin"}`+"\n"+lines+`{"t":86400,"op":"end"}`))
		for i, step := range steps[1 : len(steps)-1] {
			if _, wasLive := steps[i].State[step.Key]; wasLive == (step.Op == stream.Create) {
				t.Fatalf("%v of %s does not fit the state before it", step.Op, step.Key)
			}
		}
	})
}
