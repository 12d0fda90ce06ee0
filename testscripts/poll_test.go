package testscripts

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

func TestAFailedPollTellsWhyInTheMorning(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `[{"id":1},{"id":2}]`)
	}))
	defer server.Close()
	dir, poll := t.TempDir(), "deltapipe poll "+server.URL
	const failure = `2 polls failed since \S+: 127.0.0.1:\d+: the server answered 401 Unauthorized; give a valid token with --header\n`
	for _, step := range []struct{ script, want string }{
		{poll + " -H 'Authorization: Bearer right'; ls", `(?s)--id id .*\n\z`},
		{poll + " --header Authorization: Bearer right", `^deltapipe poll: give one URL, and put it and each --header in quotes; --help has examples\n$`},
		{"for i in 1 2; do " + poll + " --class host --id id 2>/dev/null; echo $?; done", `^1\n1\n$`},
		{"deltapipe fresh 1h --class host; echo $?", `class host, never; ` + failure + `1\n$`},
		{"deltapipe stat", `feed host\n  failing +` + failure},
		{"deltapipe fresh 1h --json 2>/dev/null", `^{"class":"host","failures":\[{"class":"host","since":"\S+","last":"\S+","polls":2,"reason":"127`},
		{"deltapipe stat --json", `"classes":\[\],"failures":\[{"class":"host",`},
		{poll + " --class host --id id -H 'Authorization: Bearer right' && deltapipe fresh 1h && tau | nu key", `^key\nhost:1\nhost:2\n$`},
		{poll + " --class typo --id id; deltapipe erase --class typo --yes && deltapipe fresh 1h && echo well", `the notes of failed polls\n.*\nwell\n$`},
	} {
		if output, _ := testbin.Shell(t, dir, step.script).CombinedOutput(); !regexp.MustCompile(step.want).Match(output) {
			t.Errorf("%s printed\n%s\nwant %s", step.script, output, step.want)
		}
	}
}
