package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decode returns the text as UTF-8, if its start or the options tell its encoding.
func decode(in *bufio.Reader, name string) (text *bufio.Reader, known bool) {
	var from encoding.Encoding
	switch start, _ := in.Peek(3); {
	case string(start) == "\uFEFF":
		_, _ = in.Discard(3) // they were peeked
		return in, true
	case bytes.HasPrefix(start, []byte("\xff\xfe")) || len(start) > 1 && start[0] != 0 && start[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(start, []byte("\xfe\xff")) || len(start) > 1 && start[0] == 0 && start[1] != 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		if from, _ = htmlindex.Get(name); from == nil || from == unicode.UTF8 {
			return in, from != nil
		}
	}
	return bufio.NewReader(transform.NewReader(in, from.NewDecoder())), true
}

// A tableText is a table as UTF-8. ASCII reads the same either way, so the first
// line with any other byte decides between UTF-8 and Windows-1252, for the whole input.
type tableText struct {
	in      *bufio.Reader
	known   bool // in is meant to be UTF-8
	options Options
	decoded io.Reader
	lines   int
}

func (t *tableText) Read(p []byte) (n int, err error) {
	if t.decoded == nil {
		_, _ = t.in.Peek(1) // an error comes again from Read
		ahead, _ := t.in.Peek(min(t.in.Buffered(), len(p)))
		if ascii := slices.IndexFunc(ahead, func(c byte) bool { return c >= utf8.RuneSelf }); ascii > 0 {
			p = p[:ascii]
		} else if ascii == 0 {
			t.decoded = transform.NewReader(t.in, t.decoder())
		}
	}
	if t.decoded == nil {
		n, err = t.in.Read(p)
	} else {
		n, err = t.decoded.Read(p)
	}
	if t.lines += bytes.Count(p[:n], []byte("\n")); errors.Is(err, encoding.ErrInvalidUTF8) {
		err = fmt.Errorf("line %d is not UTF-8, though the text before it is; mend that line, or name the encoding with --encoding", t.lines+1)
	}
	return n, err
}

func (t *tableText) decoder() transform.Transformer {
	line := peekLine(t.in)
	// A long line may have been cut inside a character, which the validator allows for.
	_, _, err := encoding.UTF8Validator.Transform(make([]byte, len(line)), line, len(line) < t.in.Size())
	if t.known || !errors.Is(err, encoding.ErrInvalidUTF8) {
		return encoding.UTF8Validator
	}
	t.options.notice("encoding", "line %d is not UTF-8, so the table is read as Windows-1252; say that, or name another encoding, with --encoding windows-1252", t.lines+1)
	return charmap.Windows1252.NewDecoder()
}

// peekLine returns the rest of the line, as far as the buffer holds it. It waits for no more than that.
func peekLine(in *bufio.Reader) []byte {
	for n := max(in.Buffered(), 1); ; n++ {
		ahead, err := in.Peek(n)
		if end := bytes.IndexAny(ahead, "\r\n"); end >= 0 {
			return ahead[:end]
		} else if err != nil {
			return ahead
		}
		n = max(n, in.Buffered()-1)
	}
}
