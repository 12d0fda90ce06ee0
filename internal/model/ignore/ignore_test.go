package ignore_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func TestWhatIsRemoved(t *testing.T) {
	for _, c := range []struct{ path, in, want string }{
		{"a[*].b", `{"a":[{"b":1,"c":2}],"b":3}`, `{"a":[{"c":2}],"b":3}`},
		{"Max Temp", `{"Max Temp":1}`, `{}`},
		{"**.t", `{"a.t":1,"a.tt":2,"at":3}`, `{"a.tt":2,"at":3}`},
		{"@id", `{"@id":1}`, `{}`},
		{"**.t", `{"t":1,"a":[{"\u0074":2,"b":{"t":[3]}}],"tt":"t"}`, `{"a":[{"b":{}}],"tt":"t"}`},
		{"**.env[*].value", `{"a":{"env":[{"name":1,"value":2}]},"value":3}`, `{"a":{"env":[{"name":1}]},"value":3}`},
		{`**.["a.b"]`, `{"x":{"a.b":1}}`, `{"x":{}}`},
	} {
		ignored, err := ignore.Parse([]string{c.path})
		streamtest.Must(t, err)
		if got := string(ignored.Remove([]byte(c.in))); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.path, c.in, got, c.want)
		}
	}
}

func TestOnlyALikelySlipIsRefused(t *testing.T) {
	const pod = `{"id":1,"a.pin":0,"name":"a","password":1,"spec":{"token":2,"containers":[{"env":3}]},"metadata":{"name":4}}`
	for path, want := range map[string]string{
		"pasword": "mean password", "passwrod": "mean password", "Password": "mean password", "items[*].password": "mean password",
		"pin":   `["a.pin"]`,
		"token": "mean spec.token", "spec.tokne": "mean spec.token", "**.tokn": "mean spec.token",
		"spec.containers.env": "mean 'spec.containers[*].env'",
		"*":                   "no valid path", "spec..token": "no valid path", "spec.**.token": "no valid path",

		"spec.token": "", "**.env": "", "ip": "", "metadata.managedFields": "", "spec.initContainers[*].env": "", "user.name": "", `["Max Temp"]`: "",
	} {
		ignored, err := ignore.Parse([]string{path})
		streamtest.Must(t, err)
		check := ignored.NewTypoCheck(nil)
		check.See(ignored.Remove([]byte(pod)))
		if err := check.Err(); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
