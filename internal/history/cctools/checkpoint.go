package cctools

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

const maxCheckpoint = 512 << 20

// readCheckpoint makes the live records those of the start of the day.
func (c *catalog) readCheckpoint(name string, in io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(in, maxCheckpoint+1))
	if err != nil {
		return err
	}
	if len(text) > maxCheckpoint {
		return fmt.Errorf("%s is larger than the limit of 512 MiB for one document", name)
	}
	records := map[string][]stream.Attr{}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		c.readObject(name, text, records)
	} else if err := c.readBlocks(newLines(name, bytes.NewReader(text)), records); err != nil {
		return err
	}
	for _, theirs := range slices.Sorted(maps.Keys(c.keys)) {
		if _, stays := records[theirs]; !stays {
			if err := c.delete(theirs); err != nil {
				return err
			}
		}
	}
	for _, theirs := range slices.Sorted(maps.Keys(records)) {
		if err := c.put(theirs, records[theirs]); err != nil {
			return err
		}
	}
	return nil
}

// readObject takes the records one by one, so that a bad one costs only itself.
func (c *catalog) readObject(name string, text []byte, records map[string][]stream.Attr) {
	text = mendEscapes(text)
	skip := func(i int, punctuation string) int {
		return len(text) - len(bytes.TrimLeft(text[i:], " \t\r\n"+punctuation))
	}
	line, counted := 1, 0
	if _, err := jsontext.Parse(text); err != nil && jsontext.Offset(err) == len(text) {
		c.skip(name, bytes.Count(text, []byte("\n"))+1) // it is cut short, perhaps between two records
	}
	for i := skip(0, "{"); i < len(text) && text[i] != '}'; i = skip(i, ",") {
		keyEnd, _, err := jsontext.Scan(text, i)
		start := skip(keyEnd, ":")
		if err == nil && text[i] == '"' && keyEnd > i+2 {
			if end, _, err := jsontext.Scan(text, start); err == nil && value.KindOf(text[start:end]) == value.Object {
				records[string(jsontext.Unquote(text[i:keyEnd]))] = record.Fields(jsontext.AppendCompact(nil, text[start:end]))
				i = end
				continue
			}
		}
		line, counted = line+bytes.Count(text[counted:i], []byte("\n")), i
		c.skip(name, line)
		next := bytes.Index(text[i:], []byte("\n\"")) // where the server starts a record
		if next < 0 {
			return
		}
		i += next + 1
	}
}

func (c *catalog) readBlocks(l *lines, records map[string][]stream.Attr) error {
	for {
		first := l.number + 1
		attrs, key, whole := readBlock(l)
		if key != "" && !l.cut {
			records[key] = attrs
		} else if len(attrs) > 0 || key != "" {
			c.skip(l.name, first)
		}
		if !whole {
			return l.err()
		}
	}
}

// readBlock reads a record in the format from before 2016. whole tells whether a blank line ended it.
func readBlock(l *lines) (attrs []stream.Attr, key string, whole bool) {
	var block record.Record
	for l.Scan() {
		whole = len(l.Bytes()) == 0
		if whole {
			break
		}
		name, text, _ := bytes.Cut(l.Bytes(), []byte(" "))
		if string(name) == "key" {
			key = strings.ToValidUTF8(string(text), "\uFFFD")
		} else {
			block.Update([]stream.Attr{{Name: attrName(name), Value: jsonOrText(text)}}, nil)
		}
	}
	return block.Attrs(), key, whole
}
