package workload

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A CCTools is a Sink that stores a generated history as cctools' catalog server would.
type CCTools struct {
	Dir string

	live      record.Table
	day, last stream.Time
	log       []byte
}

func (c *CCTools) Write(e *stream.Event) error {
	if e.Op == stream.Begin {
		c.live, c.day = record.Table{}, e.Time
		return c.checkpoint()
	}
	for e.Time >= c.day+clock.Day {
		if err := c.save(".log", c.log); err != nil || e.Op == stream.End {
			return err
		}
		c.day, c.log = c.day+clock.Day, c.log[:0]
		if err := c.checkpoint(); err != nil {
			return err
		}
	}
	if len(c.log) == 0 {
		c.log = fmt.Appendf(c.log, "T %d\n", e.Time/stream.Second)
	} else if e.Time > c.last {
		c.log = fmt.Appendf(c.log, "t %d\n", (e.Time-c.last)/stream.Second)
	}
	c.last = e.Time
	c.live.Apply(e)
	_, id := stream.SplitKey(e.Key)
	if e.Op == stream.Delete {
		c.log = fmt.Appendf(c.log, "D %s\n", id)
		return nil
	}
	object, err := value.Assemble(e.Set)
	c.log = fmt.Appendf(c.log, "%c %s %s\n", map[stream.Op]byte{stream.Create: 'C', stream.Update: 'M'}[e.Op], id, object)
	return err
}

func (c *CCTools) checkpoint() error {
	var members []string
	for _, key := range slices.Sorted(maps.Keys(c.live)) {
		object, err := c.live[key].Value()
		if err != nil {
			return err
		}
		_, id := stream.SplitKey(key)
		members = append(members, fmt.Sprintf("%q:\n%s", id, object))
	}
	return c.save(".ckpt", []byte("{\n"+strings.Join(members, ",\n")+"}\n"))
}

func (c *CCTools) save(extension string, content []byte) error {
	date := c.day.In(time.UTC)
	dir := filepath.Join(c.Dir, strconv.Itoa(date.Year()))
	return errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, strconv.Itoa(date.YearDay()-1)+extension), content, 0o666))
}
