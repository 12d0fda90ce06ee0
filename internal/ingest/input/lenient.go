package input

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/stream"
)

// nextLenient reads a row for --bad-rows. A quote that does not close at the end
// of a cell is a plain character. encoding/csv would let it swallow the rows below.
func (r *rowReader) nextLenient() (row, error) {
	if !r.has(0) {
		return row{}, r.readErr
	}
	next, at := row{line: r.line}, 0
	for more := true; more; {
		start := r.skipSpaces(at)
		end, quoted := 0, false
		if r.has(start) && r.raw[start] == '"' {
			end, quoted = r.closingQuote(start)
			next.misquoted = next.misquoted || !quoted
		}
		if quoted {
			next.cells = append(next.cells, unescaper.Replace(string(r.raw[start+1:end])))
			end = r.cellEnd(end)
		} else {
			end = r.cellEnd(start)
			next.cells = append(next.cells, strings.TrimSpace(string(r.raw[start:end])))
		}
		c, size := r.runeAt(end)
		at, more = end+size, c == r.delimiter
		if size == 0 && !errors.Is(r.readErr, io.EOF) {
			return row{}, r.readErr
		} else if at > stream.MaxLine {
			return row{}, errLongRow
		}
	}
	r.consume(at)
	return next, nil
}

var unescaper = strings.NewReplacer(`""`, `"`, "\r\n", "\n")

// has reads until raw has a byte at i, and reports whether it does.
func (r *rowReader) has(i int) bool {
	for i >= len(r.raw) && r.readErr == nil {
		var n int
		n, r.readErr = r.in.Read(r.chunk)
		r.raw = append(r.raw, r.chunk[:n]...)
	}
	return i < len(r.raw)
}

// runeAt returns the size 0 at the end of the input.
func (r *rowReader) runeAt(i int) (c rune, size int) {
	for n := i; r.has(n) && !utf8.FullRune(r.raw[i:]); n++ {
		continue
	}
	return utf8.DecodeRune(r.raw[i:])
}

func (r *rowReader) skipSpaces(i int) int {
	for r.delimiter != '\t' {
		c, size := r.runeAt(i)
		if c == '\n' || !unicode.IsSpace(c) {
			break
		}
		i += size
	}
	return i
}

func (r *rowReader) cellEnd(i int) int {
	for {
		c, size := r.runeAt(i)
		if size == 0 || c == '\n' || c == r.delimiter || i > stream.MaxLine {
			return i
		}
		i += size
	}
}

// closingQuote finds the first lone quote after the one at start, and reports whether it ends a cell.
func (r *rowReader) closingQuote(start int) (at int, ok bool) {
	for at = start + 1; at <= stream.MaxLine && r.has(at); {
		found := bytes.IndexByte(r.raw[at:], '"')
		if found < 0 {
			at = len(r.raw)
			continue
		}
		at += found
		after, size := r.runeAt(at + 1)
		if after != '"' {
			return at, size == 0 || after == r.delimiter || after == '\n' || after == '\r'
		}
		at += 2
	}
	return 0, false
}
