package overview

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A pageRecord is a row of the table.
type pageRecord struct {
	ID      string          `json:"id"`
	IsGone  bool            `json:"isGone,omitempty"`
	Changes int             `json:"changes,omitempty"`
	Last    *instant        `json:"last,omitempty"`
	Value   json.RawMessage `json:"value"`
	Charts  []recordChart   `json:"charts,omitempty"`
	// Log has the changes that were kept, oldest first: [SECONDS,FIELD,OLD,NEW], then the path if that is not the
	// field's name, or [SECONDS,added or removed,RECORD]. The seconds count from the whole second in which the window starts.
	Log json.RawMessage `json:"log,omitempty"`
}

// A recordChart has the points of a chart whose times are in page.Charts.
type recordChart struct {
	Field  int       `json:"field"`
	Points []float64 `json:"points"`
}

// addRecords shares out the room: up to half to the records, about a quarter to their charts, and all the rest to their changes.
func (p *page) addRecords(s source, log *changeLog, room int) error {
	if err := p.readLive(s, log); err != nil {
		return err
	}
	subjects := slices.SortedFunc(maps.Values(log.subjects), func(a, b *subject) int {
		return cmp.Or(cmp.Compare(b.last, a.last), strings.Compare(a.key, b.key))
	})
	subjects = p.addValues(subjects, room/2)
	if len(subjects) < len(log.subjects) {
		p.leaveOut("The table has %d of the %d records: those that changed last.", len(subjects), len(log.subjects))
	}
	if err := p.addCharts(s, log.fields.list, subjects, room/4); err != nil {
		return err
	}
	if encodedSize(p.Records) > room*7/8 { // the charts' numbers grew longer than their first ones
		p.leaveOut("The records have no charts of their own.")
		for i := range p.Records {
			p.Records[i].Charts = nil
		}
	}
	p.addLogs(log, subjects, s.from, room-encodedSize(p.Records)-len(subjects)*len(`,"log":[]`))
	return nil
}

func encodedSize[T pageRecord | []pageRecord](v T) int {
	encoded, _ := json.Marshal(v) // page.write reports a failure
	return len(encoded)
}

// readLive gives the records that are live at the end their values.
func (p *page) readLive(s source, log *changeLog) error {
	s.query.From, s.query.To, s.query.At = nil, nil, new(s.to-1)
	table := flow.NewTable(nil, true)
	err := s.ask(flow.SinkFunc(func(e *flow.Event) (err error) {
		if e.Op.HasKey() {
			_, err = table.Take(e)
		}
		return err
	}), fault.Quiet)
	if err != nil {
		return err
	}
	var scratch flow.Scratch
	for _, r := range table.All() {
		whole, err := r.Spelled(&scratch).Value()
		if err != nil {
			return err
		}
		log.subject([]byte(r.Key)).value = slices.Clone(whole)
		p.Totals.Live++
	}
	return nil
}

// addValues adds the first subjects that fit, and returns them. It cuts the largest records before it leaves any out.
func (p *page) addValues(subjects []*subject, room int) []*subject {
	const largestRecord, smallestRecord, rowBytes = 64 << 10, 600, 100
	subjects = slices.DeleteFunc(subjects, func(s *subject) bool { return s.value == nil })
	subjects = subjects[:min(len(subjects), room/rowBytes)]
	sizes := make([]int, len(subjects))
	var text []byte
	for i, s := range subjects {
		text = appendRecord(text[:0], s.value, largestRecord)
		sizes[i] = len(text)
	}
	total := func(most int) (bytes int) {
		for i, size := range sizes {
			bytes += rowBytes + len(subjects[i].key) + min(size, most)
		}
		return bytes
	}
	most := largestRecord
	for most > smallestRecord && total(most) > room {
		most = most * 9 / 10
	}
	cut := 0
	for i, s := range subjects {
		r := pageRecord{ID: shortID(s.key), IsGone: s.isGone, Changes: s.changes, Value: appendRecord(nil, s.value, most)}
		if s.changes > 0 {
			r.Last = new(instant(s.last))
		}
		room -= encodedSize(r) + len(",")
		if room < 0 {
			break
		}
		if sizes[i] > most || len(s.value) > largestRecord {
			cut++
		}
		p.Records = append(p.Records, r)
	}
	if cut > 0 {
		p.leaveOut("Long values are cut short with … in %s.", fault.Count(cut, "record"))
	}
	return subjects[:len(p.Records)]
}

func (p *page) addLogs(log *changeLog, subjects []*subject, from stream.Time, room int) {
	log.held.stocked = nil
	for _, s := range subjects {
		for _, own := range s.series {
			if len(own.latest) > 0 {
				log.held.stocked = append(log.held.stocked, own)
			}
		}
	}
	log.held.trim(room)
	kept, changes := 0, map[*subject][]change{}
	for _, own := range log.held.stocked {
		changes[own.subject] = append(changes[own.subject], own.latest...)
		kept += len(own.latest)
	}
	for i, s := range subjects {
		p.Records[i].Log = encodeLog(changes[s], from)
	}
	p.Fields = append(p.Fields, log.fields.list...)
	switch all := p.Totals.Added + p.Totals.Removed + p.Totals.Changed; {
	case log.held.hasDropped && log.held.depth > 0:
		p.leaveOut("The page has %d of the %d changes: the last %d of each field of each record in the table.", kept, all, log.held.depth)
	case kept < all:
		p.leaveOut("The page has %d of the %d changes: the latest of the records in the table.", kept, all)
	}
}

func encodeLog(changes []change, from stream.Time) (text []byte) {
	if len(changes) == 0 {
		return nil
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.time, b.time) })
	start := from.In(time.UTC).Unix()
	for _, c := range changes {
		text = strconv.AppendInt(append(text, ",["...), c.time.In(time.UTC).Unix()-start, 10)
		text = append(append(append(text, ','), c.text...), ']')
	}
	text[0] = '['
	return append(text, ']')
}
