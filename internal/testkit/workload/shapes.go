package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// A history writes lines until one fails.
type history struct {
	*rand.Rand
	out stream.Sink
	now stream.Time
	err error
}

// generate calls step once for each period of some days.
func generate(days int, period stream.Time, out stream.Sink, step func(h *history)) error {
	h := &history{Rand: rand.New(rand.NewPCG(2026, 1)), out: out, now: Start}
	h.err = out.Write(stream.NewBegin(Start, "", false))
	for end := Start + stream.Time(days)*secondsADay*stream.Second; h.now < end && h.err == nil; h.now += period {
		step(h)
	}
	h.write(stream.End, "")
	return h.err
}

func (h *history) write(op stream.Op, key string, set ...stream.Attr) {
	if h.err == nil {
		h.err = h.out.Write(&stream.Event{Time: h.now, Op: op, Key: key, Set: set})
	}
}

func whole(name string, n int) stream.Attr {
	return stream.Attr{Name: name, Value: []byte(strconv.Itoa(n))}
}

func text(name, format string, args ...any) stream.Attr {
	return stream.Attr{Name: name, Value: jsontext.Quote(fmt.Sprintf(format, args...))}
}

func nested(name, format string, args ...any) stream.Attr {
	return stream.Attr{Name: name, Value: fmt.Appendf(nil, format, args...)}
}

// Accounts writes many records that change seldom: each hour, the balance of one in 300.
func Accounts(records, days int, out stream.Sink) error {
	return generate(days, 3600*stream.Second, out, func(h *history) {
		balance := func() stream.Attr { return nested("balance", "%d.%02d", h.IntN(90000), h.IntN(100)) }
		for id := range records {
			if h.now == Start {
				h.write(stream.Create, fmt.Sprint("account:", id), text("name", "customer %07d", id), text("city", "city %03d", h.IntN(500)), whole("tier", h.IntN(5)), balance())
			} else if h.IntN(300) == 0 {
				h.write(stream.Update, fmt.Sprint("account:", id), balance())
			}
		}
	})
}

// Jobs writes short lives: about 14,000 a day, which each wait some minutes, run for some more, and go.
func Jobs(days int, out stream.Sink) error {
	const period = 3 * stream.Second
	starts, ends, submitted := map[stream.Time][]string{}, map[stream.Time][]string{}, 0
	return generate(days, period, out, func(h *history) {
		after := func(meanSteps float64) stream.Time { return h.now + period*stream.Time(1+h.ExpFloat64()*meanSteps) }
		for _, key := range ends[h.now] {
			h.write(stream.Delete, key)
		}
		for _, key := range starts[h.now] {
			h.write(stream.Update, key, text("state", "running"), text("host", "node%03d", h.IntN(200)))
			end := after(400)
			ends[end] = append(ends[end], key)
		}
		delete(ends, h.now)
		delete(starts, h.now)
		if h.IntN(2) == 0 {
			submitted++
			key, start := fmt.Sprint("job:", submitted), after(60)
			h.write(stream.Create, key, text("owner", "user%02d", h.IntN(40)), text("queue", "q%d", h.IntN(6)), whole("cores", 1<<h.IntN(6)), text("state", "queued"))
			starts[start] = append(starts[start], key)
		}
	})
}

var (
	phases   = []string{"Running", "Running", "Running", "Pending", "Failed"}
	messages = []string{
		"Liveness probe failed: timeout after %d ms", "Pulled the image in %d ms", "Back-off restarting the failed container, attempt %d",
		`Readiness probe failed: "GET /healthz" answered %d`, "Scaled to %d replicas",
	}
)

// Pods writes text and nested values: 2,000 pods, of which one in 100 changes each minute, and the 100 nodes that they run on.
func Pods(days int, out stream.Sink) error {
	const pods, nodes = 2000, 100
	var homes, restarts [pods]int
	return generate(days, 60*stream.Second, out, func(h *history) {
		for id := 0; h.now == Start && id < nodes; id++ {
			h.write(stream.Create, fmt.Sprint("node:n", id), text("zone", "zone-%d", id%7))
		}
		spec := func(id int) stream.Attr {
			return nested("spec", `{"image":"app-%d:1.%d","node":"n%d","ports":[80,443]}`, id%50, h.IntN(8), homes[id])
		}
		status := func(id int) stream.Attr {
			restarts[id]++
			return nested("status", `{"phase":"%s","restarts":%d}`, phases[h.IntN(len(phases))], restarts[id])
		}
		message := func() stream.Attr { return text("message", messages[h.IntN(len(messages))], h.IntN(1000)) }
		for id := range pods {
			switch draw := h.IntN(1000); {
			case h.now == Start:
				homes[id] = h.IntN(nodes)
				h.write(stream.Create, fmt.Sprint("pod:p", id), whole("cpu", 1+h.IntN(8)), message(), spec(id), status(id))
			case draw == 0:
				h.write(stream.Update, fmt.Sprint("pod:p", id), spec(id))
			case draw < 10:
				h.write(stream.Update, fmt.Sprint("pod:p", id), message(), status(id))
			}
		}
	})
}
