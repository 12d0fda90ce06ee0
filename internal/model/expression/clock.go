package expression

import (
	"cmp"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A Clock gives the expressions of one operator the stream's time and zone, and
// tells the operator when its records must be judged again although no line changed them.
type Clock struct {
	// Timed is set if an expression reads @time. The begin line may yet show that one does so through a field.
	Timed bool
	// ReadsInstants is set unless each gives the same results throughout an hour, for a record that stays as it is.
	ReadsInstants bool

	exprs     []*Expr
	needsZone bool
	now       stream.Time
	// due is set while some records may not have been judged for now.
	due, spanned bool

	calendar  calendarUnit
	zone      *time.Location
	sawRecord bool
}

// A calendarUnit is the finest part of the calendar that an expression takes from @time.
type calendarUnit uint8

const (
	noCalendar calendarUnit = iota
	daily
	hourly
)

var calendarUnits = map[string]calendarUnit{
	"year": daily, "month": daily, "day": daily, "weekday": daily, "date": daily,
	"hour": hourly, "strftime": hourly, "date_trunc": hourly, "date_part": hourly,
}

func isTime(path string) bool { return path == TimePath }

func (n *Node) calendarUnit(of func(path string) bool) (unit calendarUnit) {
	if n.Kind == Call && n.reads(of) {
		unit = calendarUnits[n.Text]
	}
	for _, arg := range n.Args {
		unit = max(unit, arg.calendarUnit(of))
	}
	return unit
}

// wholeUnits are those that stay the same throughout an hour.
var wholeUnits = []string{"year", "quarter", "month", "week", "day", "weekday", "hour"}

// readsInstants reports whether @time is read more finely than that.
func (n *Node) readsInstants() bool {
	if n.Kind == Path {
		return isTime(n.Text)
	}
	return !slices.Contains(wholeUnits, n.unitOfPath()) && slices.ContainsFunc(n.Args, (*Node).readsInstants)
}

// unitOfPath returns the unit that hour(t), date_trunc("hour", t) or date(t)[1:10] takes of a path, and otherwise "".
func (n *Node) unitOfPath() string {
	isCall := func(n *Node, args int) bool {
		return n.Kind == Call && len(n.Args) == args && n.Args[args-1].Kind == Path
	}
	switch {
	case isCall(n, 1):
		return n.Text
	case isCall(n, 2) && (n.Text == "date_trunc" || n.Text == "date_part") && n.Args[0].Kind == String:
		return n.Args[0].Text
	case n.Kind == Slice && isCall(n.Args[0], 1) && n.Args[0].Text == "date" && n.Args[1].Kind == Constant && n.Args[2].Kind == Constant && n.Args[2].Text == "10":
		return "day"
	}
	return ""
}

func (n *Node) reads(isWanted func(path string) bool) bool {
	return n.Kind == Path && isWanted(n.Text) || slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg.reads(isWanted) })
}

// NewClock returns the clock that the expressions read from now on.
func NewClock(exprs ...*Expr) *Clock {
	c := &Clock{exprs: exprs, zone: time.UTC}
	for _, x := range exprs {
		c.Timed, c.needsZone = c.Timed || x.timed, c.needsZone || x.needsZone
		c.calendar = max(c.calendar, x.tree.calendarUnit(isTime))
		c.ReadsInstants = c.ReadsInstants || x.tree.readsInstants() || slices.ContainsFunc(x.inputs, func(in Input) bool { return in.Earlier })
	}
	return c
}

// Next is called with each event before the operator takes it in. If the event
// shows that an instant is over, Next first calls judgeAll with that instant's time.
func (c *Clock) Next(e *flow.Event, judgeAll func(stream.Time) error) error {
	if e.Op != stream.Begin && !c.Timed {
		return nil
	}
	return c.advance(e, judgeAll)
}

func (c *Clock) advance(e *flow.Event, judgeAll func(stream.Time) error) error {
	if e.Op == stream.Begin {
		c.follow(ClockFieldsOf(e.Line()))
		zone, err := clock.ChooseZone("", e.Line().Zone())
		if err != nil && c.needsZone {
			return err
		}
		for _, x := range c.exprs {
			x.SetZone(cmp.Or(zone, x.zone))
		}
		c.zone = cmp.Or(zone, c.zone)
		c.set(e.Time, c.Timed)
		return nil
	}
	if e.Time != c.now {
		if err := c.settle(judgeAll); err != nil {
			return err
		}
		if err := c.turnCalendar(e.Time, judgeAll); err != nil {
			return err
		}
		if e.Op != stream.End {
			c.set(e.Time, c.ReadsInstants || !c.isInTheUnit(e.Time))
		} else if last := e.Time - 1; last > c.now {
			// The window leaves out what happened at its end's own time.
			// phi's results belong to the start of their span, so its end is no new time for them.
			c.set(last, c.Timed && !c.spanned)
		}
	}
	c.sawRecord = c.sawRecord || e.Op.HasKey()
	switch e.Op {
	case stream.Span:
		c.spanned, c.due = true, true
	case stream.Tick, stream.End:
		return c.settle(judgeAll)
	}
	return nil
}

// turnCalendar judges the records at each new hour or day before a time. Otherwise a
// day in which nothing changed would count as part of the day before.
func (c *Clock) turnCalendar(until stream.Time, judgeAll func(stream.Time) error) error {
	if c.calendar == noCalendar || c.spanned || !c.sawRecord {
		return nil
	}
	for local := c.now.In(c.zone); ; {
		pastHour := time.Duration(local.Minute())*time.Minute + time.Duration(local.Second())*time.Second + time.Duration(local.Nanosecond())
		day := local.Day()
		local = local.Add(time.Hour - pastHour)
		if stream.TimeOf(local) >= until {
			return nil
		}
		if c.calendar == hourly || local.Day() != day {
			c.set(stream.TimeOf(local), false)
			if err := judgeAll(c.now); err != nil {
				return err
			}
		}
	}
}

// isInTheUnit reports whether a later time is in the same day, or hour if that is read.
func (c *Clock) isInTheUnit(t stream.Time) bool {
	now, later := c.now.In(c.zone), t.In(c.zone)
	return t-c.now < clock.Day && later.Day() == now.Day() && (c.calendar == daily || later.Hour() == now.Hour())
}

func (c *Clock) set(now stream.Time, due bool) {
	c.now, c.due = now, due
	for _, x := range c.exprs {
		x.SetTime(now)
	}
}

func (c *Clock) settle(judgeAll func(stream.Time) error) error {
	if !c.due {
		return nil
	}
	c.due = false
	return judgeAll(c.now)
}
