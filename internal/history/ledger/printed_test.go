package ledger_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestPrintedJoinsItsClassesIntoOneStream(t *testing.T) {
	var text strings.Builder
	book := ledger.NewPrinted(stream.NewBegin(0, "Europe/Oslo", false), stream.NewWriter(&text))
	class := func(name string) *ledger.Class {
		c, err := book.Class(name)
		streamtest.Must(t, err)
		return c
	}
	streamtest.Must(t, class("A").Put(5*second, "A:1", []byte(`{"x":1}`)))
	streamtest.Must(t, class("A").Poll(5*second))
	streamtest.Must(t, class("B").Put(5*second, "B:1", []byte(`{"x":1}`)))
	streamtest.Must(t, class("B").Poll(5*second))
	streamtest.Must(t, class("A").Put(9*second, "A:1", []byte(`{"x":2}`)))
	streamtest.Must(t, class("B").Put(7*second, "B:1", []byte(`{"x":3}`))) // behind the stream
	streamtest.Must(t, book.Commit())
	if !strings.HasSuffix(text.String(), `{"t":9,"op":"tick"}`+"\n") {
		t.Errorf("a commit left the output at\n%s", &text)
	}
	streamtest.Must(t, book.Commit())
	streamtest.Must(t, book.End(100*second))
	streamtest.Expect(t, streamtest.Parse(t, text.String()),
		`5 begin tz:"Europe/Oslo"`, `5 create A:1 x=1`, `5 create B:1 x=1`, `5 tick`, `9 update A:1 x=2`, `9 update B:1 x=3`, `9 tick`, `9 end`)
}

func TestPrintedDatesAnEmptyStreamNow(t *testing.T) {
	var text strings.Builder
	streamtest.Must(t, ledger.NewPrinted(stream.NewBegin(0, "", false), stream.NewWriter(&text)).End(100*second))
	streamtest.Expect(t, streamtest.Parse(t, text.String()), `100 begin`, `100 end`)
}
