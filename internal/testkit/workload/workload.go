// Package workload generates histories of several shapes, for benchmarks and tests.
package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// Start is when every generated history begins: 2013-02-01, as in the paper's queries.
const Start = 1359676800 * stream.Second

const secondsADay = 86400

// A kind is one class of service.
type kind struct {
	class      string
	population int
	period     [2]int // the range of seconds between reports
	meanLife   float64
	metrics    func(random *rand.Rand, host string) []metric
}

// A metric is an attribute, with the chance that a report finds it changed.
type metric struct {
	name   string
	chance float64
	draw   func() []byte
}

func constant(name string, v []byte) metric { return metric{name, 0, func() []byte { return v }} }
func label(name, text string) metric        { return constant(name, jsontext.Quote(text)) }
func figure(name string, n int) metric      { return constant(name, []byte(strconv.Itoa(n))) }

// walk takes steps of unit times a number from least to most, and stays above zero.
func walk(random *rand.Rand, name string, chance float64, level, unit, least, most int) metric {
	return metric{name, chance, func() []byte {
		level = max(0, level+unit*(least+random.IntN(most-least+1)))
		return []byte(strconv.Itoa(level))
	}}
}

var kinds = []kind{
	{"fileserver", 400, [2]int{240, 269}, 20 * secondsADay, func(r *rand.Rand, host string) []metric {
		average := func() []byte { return strconv.AppendFloat(nil, r.ExpFloat64(), 'f', 2, 64) }
		return []metric{
			label("url", "chirp://"+host), label("backend", "/var/spool/chirp"), label("opsys", "linux"),
			label("opsysversion", "2.6.32-358.el6.x86_64"), label("cpu", "x86_64"), figure("cpus", 4<<r.IntN(4)),
			figure("total", 407189520384), figure("memory_total", 8193630208), figure("minfree", 1<<30),
			{"load1", .8, average}, {"load5", .75, average}, {"load15", .55, average},
			walk(r, "memory_avail", .9, 3866738688, 4096, -2000, 2000), walk(r, "avail", .6, 385363529728, 4096, -500, 500),
			walk(r, "clients", .05, 0, 1, -2, 2), walk(r, "total_ops", .1, 0, 1, 1, 900),
			walk(r, "bytes_read", .1, 0, 1, 1, 1<<24), walk(r, "bytes_written", .05, 0, 1, 1, 1<<24),
		}
	}},
	{"queue", 5, [2]int{60, 60}, secondsADay / 2, func(r *rand.Rand, _ string) []metric {
		metrics := []metric{
			label("project", fmt.Sprint("project", r.IntN(40))), figure("priority", 0), figure("lifetime", 300),
			walk(r, "workers", .2, r.IntN(200), 1, -8, 8), walk(r, "tasks", .3, r.IntN(900), 1, -20, 20),
			walk(r, "tasks_waiting", .2, 50, 1, -20, 20), walk(r, "dispatched", .25, 0, 1, 1, 40),
		}
		for n := range r.IntN(43) {
			metrics = append(metrics, walk(r, fmt.Sprint("stat", n), .002, 100, 1, -10, 10))
		}
		return metrics
	}},
	{"catalog", 5, [2]int{secondsADay, secondsADay}, 20 * secondsADay, func(*rand.Rand, string) []metric { return nil }},
}

// A slot is a place in the cluster, which a new service takes when the last one has died.
type slot struct {
	*kind
	key          string // empty while it is vacant
	metrics      []metric
	attrs        []stream.Attr
	period, dies int
}

type cluster struct {
	random  *rand.Rand
	started int
	event   stream.Event
}

// Generate writes some days of a cluster's history, with scale times the records of the DeltaDB paper's Figure 6:
// about 400 live ones of 7 to 56 attributes, 530,000 attribute updates a day, and 3% of the log about task queues.
func Generate(days, scale int, out stream.Sink) error {
	c := &cluster{random: rand.New(rand.NewPCG(2013, 2))}
	due := map[int][]*slot{} // by second
	for i := range kinds {
		for range kinds[i].population * scale {
			second := c.random.IntN(255)
			due[second] = append(due[second], &slot{kind: &kinds[i]})
		}
	}
	if err := out.Write(stream.NewBegin(Start, "", false)); err != nil {
		return err
	}
	for second := range days * secondsADay {
		for _, s := range due[second] {
			next := second + c.visit(s, second)
			due[next] = append(due[next], s)
			if c.event.Op != stream.Update || len(c.event.Set) > 0 {
				if err := out.Write(&c.event); err != nil {
					return err
				}
			}
		}
		delete(due, second)
	}
	return out.Write(&stream.Event{Time: Start + stream.Time(days*secondsADay)*stream.Second, Op: stream.End})
}

// visit makes a slot's next event, and returns the seconds until the one after.
func (c *cluster) visit(s *slot, second int) int {
	e := &c.event
	e.Time, e.Op, e.Key, e.Set = Start+stream.Time(second)*stream.Second, stream.Update, s.key, e.Set[:0]
	switch {
	case s.key == "":
		c.start(s, second)
		e.Op, e.Key, e.Set = stream.Create, s.key, append(e.Set, s.attrs...)
	case second >= s.dies:
		e.Op, s.key = stream.Delete, ""
		return 1 + c.random.IntN(3600)
	default:
		for i, m := range s.metrics {
			if m.chance == 0 || c.random.Float64() >= m.chance {
				continue
			}
			if v := m.draw(); !slices.Equal(v, s.attrs[i].Value) {
				s.attrs[i].Value = v
				e.Set = append(e.Set, s.attrs[i])
			}
		}
	}
	return s.period
}

func (c *cluster) start(s *slot, second int) {
	r := c.random
	c.started++
	host, port := fmt.Sprintf("node%04d.example.edu", c.started), 9000+r.IntN(1000)
	address := fmt.Sprintf("198.51.%d.%d", 100+c.started/250%100, 1+c.started%250)
	s.key = fmt.Sprintf("%s:%s:%d:%s", s.class, address, port, host)
	s.period = s.kind.period[0] + r.IntN(s.kind.period[1]-s.kind.period[0]+1)
	s.dies = second + s.period + int(r.ExpFloat64()*s.meanLife)
	s.metrics = append([]metric{
		label("type", s.class), label("name", host), label("address", address), figure("port", port),
		label("owner", fmt.Sprint("user", r.IntN(25))), label("version", fmt.Sprint("4.0.", r.IntN(4))),
		figure("starttime", int(Start/stream.Second)+second),
	}, s.kind.metrics(r, host)...)
	s.attrs = s.attrs[:0]
	for _, m := range s.metrics {
		s.attrs = append(s.attrs, stream.Attr{Name: m.name, Value: m.draw()})
	}
}
