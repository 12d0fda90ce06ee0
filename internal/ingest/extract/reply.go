package extract

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A reply is what the documents of a source say about themselves. That is read
// in their envelope, the objects around the records, and never in a record.
type reply struct {
	documents, rows int
	rowsBefore      int  // the last document
	hasLoneObject   bool // where a list could be, so a total is not about it
	// more is the last document's sign of a next page. Those of the others have been followed.
	more         string
	total, pages claim // the largest
	// failure is the last document's sign that the request failed. Beside records, it may be what a health check found.
	failure error
}

// A claim is a count that a reply gives.
type claim struct {
	count    int
	evidence string
	// vague is set for a name that could also be that of a sum.
	vague bool
}

// A sign is what a field of an envelope can say.
type sign int

const (
	failed    sign = iota + 1
	nextPage       // it has a link or a cursor
	cursor         // of the next page, if it is text and no number
	truncated      // if it is true
	complete       // unless it is false
	outcome        // of the request, or else of what the feed watches
	total
	vagueTotal
	pageCount
	section // it may hold more signs
)

// signOf knows the usual names, whatever their case and punctuation.
func signOf(name string) sign {
	switch strings.Map(lowerLetter, name) {
	case "error", "errors":
		return failed
	case "next", "nexturl", "nexturi", "nextlink", "nexthref", "nextpage", "nextpageurl", "nextpageuri", "nextpagetoken", "nextcursor", "nexttoken", "nextoffset",
		"odatanextlink", "nextrecordsurl", "continue", "continuationtoken", "nextcontinuationtoken", "lastevaluatedkey", "nextmarker":
		return nextPage
	case "offset", "after":
		return cursor
	case "exceededtransferlimit", "truncated", "istruncated", "more", "hasmore", "hasnext", "hasnextpage", "incompleteresults", "timedout":
		return truncated
	case "islast", "islastpage":
		return complete
	case "success", "ok", "status":
		return outcome
	case "totalcount", "totalresults", "totalitems", "totalrecords", "totalelements", "totalentries", "totalrows", "totalhits", "totalfeatures", "totalsize",
		"numfound", "nbhits", "numbermatched", "odatacount":
		return total
	case "total", "count":
		return vagueTotal
	case "totalpages", "pagecount", "lastpage", "nbpages":
		return pageCount
	case "meta", "metadata", "pagination", "paging", "page", "pageinfo", "links", "info", "resultinfo", "responsemetadata", "properties":
		return section
	}
	return 0
}

func lowerLetter(r rune) rune {
	if !unicode.IsLetter(r) {
		return -1
	}
	return unicode.ToLower(r)
}

// isSet is false for what is absent, null, false, 0 or empty.
func isSet(v []byte) bool {
	return !slices.Contains([]string{"", "null", "false", "0", `""`, "[]", "{}"}, string(v))
}

// openReply starts a document, and refuses one that is an error in place of the data.
func (x *Extractor) openReply(document []byte) error {
	x.reply.documents++
	x.reply.more, x.reply.failure, x.reply.rowsBefore = "", nil, x.reply.rows
	isRecord := !x.IsNested()
	const longestError = 16 << 10
	if x.Force || x.isTable || len(document) > longestError || isRecord && (len(x.events) > 0 || len(x.IDs) > 0 && x.IDs[0] != SingleID) {
		return nil
	}
	var evidence stream.Step
	for step, v := range value.Children(document) {
		switch name := strings.Map(lowerLetter, step.Field); {
		case x.records != nil && step == x.records.Path()[0]:
			return nil
		case signOf(name) == failed && isSet(v) && (!isRecord || value.KindOf(v) != value.Number):
			evidence = step
		case (name == "message" || name == "detail") && value.KindOf(v) == value.String && !isRecord:
			evidence = step
		case isSet(v) && !describesError(name, v):
			return nil
		}
	}
	if evidence.Field == "" {
		return nil
	}
	return x.errorReply(stream.Path{evidence}, value.Field(document, evidence.Field))
}

func describesError(name string, v []byte) bool {
	if name == "status" {
		code, _ := strconv.Atoi(string(value.Text(v)))
		return code >= 400 || slices.Contains([]string{"error", "fail", "failed", "failure"}, strings.ToLower(string(value.Text(v))))
	}
	return value.KindOf(v) != value.Object && strings.HasPrefix(name, "error") ||
		slices.Contains([]string{"message", "msg", "detail", "details", "reason", "code", "statuscode", "requestid", "retryafter", "documentationurl"}, name)
}

func (x *Extractor) errorReply(at stream.Path, v []byte) error {
	return fmt.Errorf("the reply reports an error: %s is %s; --force stores it all the same", at, x.ignored.Preview(x.unlessHidden(at, v)))
}

func (x *Extractor) unlessHidden(at stream.Path, v []byte) []byte {
	if x.ignored.Hides(at) {
		return []byte("set")
	}
	return v
}

// readEnvelope returns one child of an object on the way to the records, and notes what the others say.
func (x *Extractor) readEnvelope(v []byte, at stream.Path, wanted stream.Step) (child []byte, err error) {
	if x.Force || slices.ContainsFunc(at, func(step stream.Step) bool { return step.Position > 0 }) { // a parent is data
		return value.Get(v, stream.Path{wanted}), nil
	}
	before, hasOtherList := x.reply.total, false
	for step, field := range value.Children(v) {
		switch {
		case step == wanted:
			child = field
		case signOf(step.Field) == failed && isSet(field):
			return nil, x.errorReply(at.Child(step), field)
		case signOf(step.Field) == outcome:
			if string(field) == "false" || describesError("status", field) {
				x.reply.failure = x.errorReply(at.Child(step), field)
			}
		case signOf(step.Field) != 0:
			x.reply.read(at.Child(step), field)
		case value.KindOf(field) == value.Array && value.KindOf(field[1:]) == value.Object:
			hasOtherList = true
		}
	}
	if hasOtherList && x.reply.total.vague { // it may count that one
		x.reply.total = before
	}
	return child, nil
}

func (r *reply) read(at stream.Path, v []byte) {
	switch sign := signOf(at[len(at)-1].Field); {
	case sign == nextPage && leadsOn(v), sign == cursor && isOpaque(v):
		r.more = fmt.Sprintf("%s leads to a next page", at) // a link may hold a key
	case sign == truncated && string(value.Text(v)) == "true", sign == complete && string(v) == "false":
		r.more = fmt.Sprintf("%s is %s", at, value.Text(v))
	case sign == pageCount:
		r.pages.raise(at, v, false)
	case sign == total || sign == vagueTotal:
		if count := value.Field(v, "value"); count != nil { // as Elasticsearch has it
			v = count
		}
		r.total.raise(at, v, sign == vagueTotal)
	case sign == section && len(at) < 5:
		for step, child := range value.Children(v) {
			if string(value.Field(child, "rel")) == `"next"` {
				r.more = fmt.Sprintf("%s leads to a next page", at.Child(step))
			}
			r.read(at.Child(step), child)
		}
	}
}

// leadsOn tells a link, a cursor or a page's number from the time of the next update, and from an object about something else.
func leadsOn(v []byte) bool {
	switch value.KindOf(v) {
	case value.Object:
		return slices.ContainsFunc([]string{"href", "url", "uri", "link", "after", "offset", "cursor"}, func(name string) bool { return isSet(value.Field(v, name)) })
	case value.Array:
		return false
	}
	if n, err := strconv.Atoi(string(value.Text(v))); err == nil {
		return n > 0 && (n < 1e9 || n > 1e13)
	}
	_, err := clock.FromValue(v, time.UTC)
	return isSet(v) && err != nil
}

// isOpaque tells a cursor from a position, a time and a time zone.
func isOpaque(v []byte) bool {
	text := string(value.Text(v))
	return value.KindOf(v) == value.String && !strings.ContainsAny(text, ": ") && strings.ContainsFunc(text, unicode.IsLetter) && leadsOn(v)
}

func (c *claim) raise(at stream.Path, v []byte, vague bool) {
	if n, err := strconv.Atoi(string(value.Text(v))); err == nil && n > c.count {
		*c = claim{n, fmt.Sprintf("%s is %d", at, n), vague}
	}
}

// Shortfall says why the records that were found are only a part of the feed, or returns "".
func (x *Extractor) Shortfall(records iter.Seq[[]byte]) string {
	r := &x.reply
	pages := r.documents
	endsEmpty := r.rows == r.rowsBefore && r.documents > 1
	if endsEmpty {
		pages--
	}
	isFlat := x.records == nil || !slices.ContainsFunc(x.records.Path(), func(step stream.Step) bool { return step.Position == stream.AnyPosition })
	switch {
	case x.Force || x.Partial:
	case r.more != "" && !endsEmpty: // some servers link on from an empty last page
		return r.more
	case r.pages.count > pages:
		return fmt.Sprintf("%s, and it has %d of them", r.pages.evidence, pages)
	case r.total.vague && r.total.count > 5*r.rows && sumsTo(records, r.total.count): // a small sum could be chance
	case r.total.count > r.rows && isFlat && !r.hasLoneObject:
		return fmt.Sprintf("%s, and it has %d of them", r.total.evidence, r.rows)
	}
	return ""
}

// checkWhole refuses a snapshot that shows it is only a part.
func (x *Extractor) checkWhole(s *Snapshot) error {
	x.reply.hasLoneObject = x.reply.hasLoneObject && x.IsNested()
	if s.Total > x.reply.total.count {
		x.reply.total = claim{count: s.Total, evidence: fmt.Sprintf("a header counts %d records", s.Total)}
	}
	records := func(yield func([]byte) bool) {
		for _, row := range s.All() {
			if !yield(row.Value) {
				return
			}
		}
	}
	if evidence := x.Shortfall(records); evidence != "" {
		return fmt.Errorf("the reply is only a part of the feed: %s; deltapipe poll fetches every page with --next, --page or --offset, and --force stores this as the whole", evidence)
	}
	return nil
}

// sumsTo reports whether some field of the records adds up to n.
func sumsTo(records iter.Seq[[]byte], n int) bool {
	sums := map[string]float64{}
	for record := range records {
		for step, v := range value.Children(record) {
			if amount, err := strconv.ParseFloat(string(value.Text(v)), 64); err == nil {
				sums[step.Field] += amount
			}
		}
	}
	for _, sum := range sums {
		if int(sum+0.5) == n {
			return true
		}
	}
	return false
}

func endingOf(in *input.Reader) ledger.Ending {
	switch {
	case in.Table == nil:
		return ""
	case in.Table.StopsMidLine():
		return ledger.MidLine
	}
	return ledger.Newline
}
