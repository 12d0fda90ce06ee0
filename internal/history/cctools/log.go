package cctools

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// lines reads whole lines, and tells a last one that was cut short.
type lines struct {
	*bufio.Scanner
	name   string
	number int
	cut    bool
}

func newLines(name string, in io.Reader) *lines {
	l := &lines{Scanner: bufio.NewScanner(in), name: name}
	l.Buffer(make([]byte, 64<<10), stream.MaxLine)
	l.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		if n > 0 {
			l.number, l.cut = l.number+1, data[n-1] != '\n'
		}
		return n, line, err
	})
	return l
}

func (l *lines) err() error {
	if errors.Is(l.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s:%d: the line is longer than the limit of 64 MiB", l.name, l.number+1)
	}
	return l.Err()
}

var errUnreadable = errors.New("unreadable line")

func (c *catalog) readLog(name string, in io.Reader) error {
	l := newLines(name, in)
	for l.Scan() {
		number, err := l.number, errUnreadable
		if !l.cut {
			err = c.logLine(l.Bytes(), l)
		}
		if errors.Is(err, errUnreadable) {
			c.skip(name, number)
		} else if err != nil {
			return err
		}
	}
	return l.err()
}

func (c *catalog) logLine(line []byte, more *lines) error {
	for len(line) > 0 {
		if len(line) < 3 || line[1] != ' ' {
			return errUnreadable
		}
		word, rest, _ := bytes.Cut(line[2:], []byte(" "))
		if line[0] != 'R' {
			return c.entry(line[0], strings.ToValidUTF8(string(word), "\uFFFD"), rest, more)
		}
		name, after, joined := bytes.Cut(rest, []byte(" "))
		line = nil
		if joined && len(after) > 0 { // the newline is missing, so the name ends in the next line's letter
			if len(name) < 2 || !bytes.ContainsAny(name[len(name)-1:], "TtCMURD") {
				return errUnreadable
			}
			name, line = name[:len(name)-1], rest[len(name)-1:]
		}
		if len(name) == 0 {
			return errUnreadable
		}
		if err := c.update(strings.ToValidUTF8(string(word), "\uFFFD"), nil, []string{attrName(name)}); err != nil {
			return err
		}
	}
	return nil
}

func (c *catalog) entry(letter byte, word string, rest []byte, more *lines) error {
	switch {
	case word == "":
	case letter == 'T' || letter == 't':
		return c.setClock(letter == 't', word)
	case letter == 'D':
		return c.delete(word)
	case letter == 'C' && len(rest) == 0:
		if attrs, _, whole := readBlock(more); whole {
			return c.put(word, attrs)
		}
	case letter == 'C' || letter == 'M':
		object, ok := parseJSON(rest)
		if !ok || value.KindOf(object) != value.Object {
			break
		}
		if letter == 'C' {
			return c.put(word, record.Fields(object))
		}
		return c.update(word, record.Fields(object), nil)
	case letter == 'U':
		if name, text, _ := bytes.Cut(rest, []byte(" ")); len(name) > 0 {
			return c.update(word, []stream.Attr{{Name: attrName(name), Value: jsonOrText(text)}}, nil)
		}
	}
	return errUnreadable
}

// setClock keeps the time inside the file's day and never lets it go back, as a server's clock can.
func (c *catalog) setClock(relative bool, digits string) error {
	seconds, err := strconv.ParseInt(digits, 10, 40)
	if err != nil {
		return errUnreadable
	}
	if !relative {
		c.stated = 0
	}
	c.stated = max(stream.MinTime, min(stream.MaxTime, c.stated+stream.Time(seconds)*stream.Second))
	c.clock = max(c.clock, min(c.stated, c.day.start+clock.Day-stream.Second))
	return nil
}

func (c *catalog) put(theirs string, attrs []stream.Attr) error {
	class := "record"
	if i := slices.IndexFunc(attrs, func(attr stream.Attr) bool { return attr.Name == "type" }); i >= 0 {
		if name := string(value.Text(attrs[i].Value)); stream.ValidClass(name) && !value.IsMissing(attrs[i].Value) {
			class = name
		}
	}
	ours := stream.JoinKey(class, theirs)
	if c.keys[theirs] != ours {
		if err := c.delete(theirs); err != nil {
			return err
		}
	}
	c.keys[theirs] = ours
	return c.mirror.Put(c.clock, ours, attrs)
}

func (c *catalog) update(theirs string, set []stream.Attr, unset []string) error {
	live := c.mirror.Live[c.keys[theirs]]
	if live == nil {
		return nil
	}
	c.scratch.Replace(live.Attrs())
	c.scratch.Update(set, unset)
	return c.put(theirs, c.scratch.Attrs())
}

func (c *catalog) delete(theirs string) error {
	ours := c.keys[theirs]
	delete(c.keys, theirs)
	return c.mirror.Delete(c.clock, ours)
}
