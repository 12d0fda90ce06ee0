package partition_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/stream"
)

func TestOutlineSplitsAChangedValueAsBefore(t *testing.T) {
	// The record's attribute names, its new value, and the attributes of that.
	for _, c := range [][3]string{
		{``, `{"a":1}`, `={"a":1}`},
		{`a,b`, `{"a":{"x":1},"c":2}`, `a={"x":1} c=2`},
		{`a.x,a.y`, `{"a":"gone"}`, `a="gone"`},
		{`a[1]`, `{"a":[1,2]}`, `a[1]=1 a[2]=2`},
		{`,a[1]`, `{"a":[1,2],"b":3}`, `={"a":[null,2],"b":3} a[1]=1`},
		{`,a`, `{"a":1}`, `a=1`},
		{`a`, `{}`, `={}`},
	} {
		var attrs []stream.Attr
		for name := range strings.SplitSeq(c[0], ",") {
			attrs = append(attrs, stream.Attr{Name: name})
		}
		var got []string
		for _, attr := range partition.OutlineOf(attrs).Split([]byte(c[1])) {
			got = append(got, attr.Name+"="+string(attr.Value))
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%q splits %s into %q, want %s", c[0], c[1], got, c[2])
		}
	}
}
