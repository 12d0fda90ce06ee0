package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/cenkalti/backoff/v5"
	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func (d *download) firstRequest() (*request, error) {
	r := request{url: d.url, data: d.client.data, etag: d.etag}
	if d.Page+d.Offset == "" {
		return &r, nil
	}
	first := "0"
	if d.Page != "" {
		first = "1"
	}
	first = cmp.Or(r.parameter(d.Page+d.Offset), first)
	n, err := strconv.Atoi(first)
	if err != nil {
		return nil, fault.Usage("the parameter %s must start as a whole number", d.Page+d.Offset)
	}
	return r.with(d.Page+d.Offset, []byte(strconv.Itoa(n)))
}

// checkPageZero refuses a feed that was counted from page 1, if page 0 has other records.
// It asks only once in a poll, since some servers that start at 1 answer with a 500.
func (d *download) checkPageZero(ctx context.Context) error {
	r := request{url: d.url, data: d.client.data}
	if d.Page == "" || r.parameter(d.Page) != "" || d.startsAtOne || len(d.recording.IDs) == 0 {
		return nil
	}
	zero, err := r.with(d.Page, []byte("0"))
	if err != nil {
		return err
	}
	p, err := d.try(ctx, *zero)
	var c contents
	if err == nil && p.start < p.end {
		c, err = d.study(p)
	}
	if err == nil && c.records > 0 && !d.seen[c.hash] {
		return fmt.Errorf("page 0 has records that the others lack; say where the feed starts, with %s=0 or %[1]s=1 in the URL", d.Page)
	}
	d.startsAtOne = err == nil && len(d.seen) > 0 || errors.As(err, new(*backoff.PermanentError))
	return nil
}

// follow returns the request for the page after p, or nil if that is the last.
func (d *download) follow(r request, p page) (next *request, err error) {
	link := nextLink(p.Header)
	var c contents
	if d.Next+d.Page+d.Offset != "" {
		if c, err = d.study(p); err != nil {
			return nil, err
		}
	}
	counts := d.Page+d.Offset != ""
	switch {
	case counts && (c.records == 0 || len(d.recording.IDs) == 0): // one page will do for suggestions
		return nil, nil
	case counts && d.seen[c.hash]:
		return nil, fmt.Errorf("it has the same records as an earlier page, so the server does not page by %s", d.Page+d.Offset)
	case counts:
		d.seen[c.hash] = true
		n, _ := strconv.Atoi(r.parameter(d.Page + d.Offset))
		if d.Page != "" {
			c.records = 1
		}
		return r.with(d.Page+d.Offset, []byte(strconv.Itoa(n+c.records)))
	case c.next == nil && link == "":
		return nil, nil
	case c.next != nil && d.Param != "":
		next, err = r.with(d.Param, c.next)
	case c.next != nil:
		link = string(value.Text(c.next))
		if !strings.ContainsAny(link, "/?") {
			return nil, fmt.Errorf("--next %s finds a cursor and not a URL; name the parameter that takes it with --param", d.Next)
		}
		fallthrough
	default:
		next = &request{data: r.data}
		if next.url, err = p.Request.URL.Parse(link); err != nil {
			return nil, errors.New("its link to the next page is no URL")
		}
	}
	if err != nil {
		return nil, err
	}
	d.seen[r.String()] = true
	switch {
	case !d.seen[next.String()]:
		return next, nil
	case d.Next != "" && c.records == 0: // some servers end by giving the same cursor again
		return nil, nil
	}
	return nil, errors.New("it leads back to an earlier page, so the pages are a loop")
}

// contents is what paging needs to know of a page.
type contents struct {
	records int
	hash    string // of the records
	next    []byte // what --next finds, unless that says there is no more
}

func (d *download) study(p page) (c contents, err error) {
	if len(d.pages) > 1 && p.start == p.end && (p.StatusCode == http.StatusNoContent || !d.extractor.IsNested()) {
		d.pages = d.pages[:len(d.pages)-1] // JSON Lines have no other way to be empty
		return c, nil
	}
	hash := xxhash.New()
	from := source.Source{Read: func(use func(io.Reader) error) error { return use(d.body(p)) }}
	var last []byte
	c.records, err = d.extractor.Skim(from, hash, func(document []byte) { last = document })
	if d.next != nil && err == nil {
		if d.recording.Through != "" {
			last = d.unconverted(p, last)
		}
		c.next, _ = d.next.In(last)
		if c.next == nil && len(d.pages) == 1 {
			err = d.checkSpelling(last)
		}
	}
	if slices.Contains([]string{"", `""`, "null", "false", "0"}, string(c.next)) {
		c.next = nil
	}
	c.hash = string(hash.Sum(nil))
	return c, err
}

// unconverted returns a page as it came if that is JSON, since --through may have dropped its link.
func (d *download) unconverted(p page, converted []byte) []byte {
	body, _ := io.ReadAll(io.LimitReader(d.body(p), jsondoc.MaxDocument)) // it has just been read
	if document, err := jsontext.Parse(body); err == nil {
		return document
	}
	return converted
}

// checkSpelling refuses a --next that only just misses a field, since the first page would pass for the whole feed.
func (d *download) checkSpelling(document []byte) error {
	path := d.next.Path()
	for i, step := range path {
		holder := value.Get(document, path[:i])
		for other, v := range value.Children(holder) {
			distance := levenshtein.ComputeDistance(strings.ToLower(other.Field), strings.ToLower(step.Field))
			if value.Field(holder, step.Field) == nil && !value.IsMissing(v) && distance <= min(2, len(step.Field)/5) {
				return fmt.Errorf("--next %s finds nothing; did you mean %s?", d.Next, slices.Concat(path[:i].Child(other), path[i+1:]))
			}
		}
	}
	return nil
}

func (r request) String() string { return r.url.String() + "\n" + string(r.data) }

// placeInData returns the path of a parameter, if the request's data is JSON that has it.
func (r request) placeInData(name string) (data []byte, path stream.Path) {
	data, dataErr := jsontext.Parse(r.data)
	path, pathErr := stream.ParsePath(name)
	if dataErr != nil || pathErr != nil || value.Get(data, path) == nil {
		return nil, nil
	}
	return data, path
}

func (r request) parameter(name string) string {
	if data, path := r.placeInData(name); data != nil {
		return strings.TrimPrefix(string(value.Text(value.Get(data, path))), "null")
	}
	return r.url.Query().Get(name)
}

// with returns r with a parameter set to a JSON value. The rest of the query stays as it is spelled, since it may be signed.
func (r request) with(name string, v []byte) (_ *request, err error) {
	r.etag = ""
	if data, path := r.placeInData(name); data != nil {
		r.data, err = value.Set(data, path, v)
		return &r, err
	}
	pairs := slices.DeleteFunc(strings.Split(r.url.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return pair == "" || key == name
	})
	r.url = new(*r.url)
	r.url.RawQuery = strings.Join(append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(string(value.Text(v)))), "&")
	return &r, nil
}

// These read the header Link, as RFC 8288 has it.
var (
	linkValue = regexp.MustCompile(`<([^>]*)>((?:[^",]|"(?:[^"\\]|\\.)*")*)`)
	linkParam = regexp.MustCompile(`;\s*([\w*-]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^;\s]*)`)
)

func nextLink(header http.Header) string {
	for _, link := range linkValue.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		for _, param := range linkParam.FindAllStringSubmatch(strings.ToLower(link[2]), -1) {
			if param[1] == "rel" && slices.Contains(strings.Fields(strings.Trim(param[2], `"'`)), "next") {
				return link[1]
			}
		}
	}
	return ""
}
