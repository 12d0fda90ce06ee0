package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/stream"
)

// The limits of one poll. They end a server that pages or sends without end.
const (
	mostPages = 10_000
	mostBytes = 1 << 30
)

// A download is the pages of one poll.
type download struct {
	*Poller
	client    *client
	extractor *extract.Extractor

	spool spool.Spool
	pages []page
	// etag is that of the last poll, and then that of this one. Only a feed of one page has any, since it says nothing of the others.
	etag      string
	unchanged bool
	// startsAtOne is set once the server has shown that it has no page 0.
	startsAtOne bool
	// seen has the requests made and a hash of each page's records, to notice a loop.
	seen map[string]bool
}

// A page is a reply, whose body is a section of the spool.
type page struct {
	*http.Response
	start, end int64
}

func (d *download) close() { d.spool.Close() }

func (d *download) body(p page) io.Reader { return d.spool.Section(p.start, p.end) }

func (d *download) Write(data []byte) (int, error) {
	if d.spool.Size()+int64(len(data)) > mostBytes {
		return 0, backoff.Permanent(errors.New("the feed is larger than the limit of 1 GiB; ask for less, or download it and give the file to noam-ingest"))
	}
	n, err := d.spool.Write(data)
	return n, backoff.Permanent(err)
}

func (d *download) fetchAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	d.seen = map[string]bool{}
	r, err := d.firstRequest()
	for r != nil && err == nil {
		number := len(d.pages) + 1
		if number > mostPages {
			return errors.New("the feed has more than the limit of 10,000 pages; ask for larger ones")
		}
		if r, err = d.fetchPage(ctx, *r); err != nil && number > 1 {
			err = fmt.Errorf("page %d: %w", number, err)
		}
	}
	if err != nil {
		return err
	}
	return d.checkPageZero(ctx)
}

// fetchPage returns the request for the next page, or nil after the last.
func (d *download) fetchPage(ctx context.Context, r request) (*request, error) {
	p, err := d.retry(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case p.StatusCode == http.StatusNotModified && nextLink(p.Header) != "": // a full page has gained a second
		r.etag = ""
		return &r, nil
	case p.StatusCode == http.StatusNotModified:
		d.unchanged = true
		return nil, nil
	}
	d.pages, d.etag = append(d.pages, p), ""
	next, err := d.follow(r, p)
	if next == nil && len(d.pages) == 1 && r.data == nil && d.Page+d.Offset == "" && len(p.Header.Get("ETag")) < 200 {
		d.etag = p.Header.Get("ETag")
	}
	return next, err
}

func (d *download) try(ctx context.Context, r request) (p page, err error) {
	p.start = d.spool.Size()
	p.Response, err = d.client.fetch(ctx, r, d)
	p.end = d.spool.Size()
	return p, err
}

func (d *download) retry(ctx context.Context, r request) (page, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier, pauses.MaxInterval = d.firstPause, 2, 15*time.Second
	deadline, _ := ctx.Deadline()
	var earlier error // it says more than a timeout that cuts the next try short
	p, err := backoff.Retry(ctx, func() (page, error) {
		p, err := d.try(ctx, r)
		if ctx.Err() == nil {
			earlier = err
		}
		return p, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(max(time.Until(deadline), 1)))
	if err == nil || errors.As(earlier, new(*backoff.PermanentError)) {
		return p, err
	}
	return p, fmt.Errorf("%w; gave up within --timeout %v", cmp.Or(earlier, errors.New("no whole reply came")), d.Timeout)
}

// source returns all the pages as one snapshot.
func (d *download) source() source.Source {
	s := source.Source{Name: d.url.Host, Unchanged: d.unchanged} // the path and the query may hold a key
	s.Read = func(use func(io.Reader) error) error {
		for i, p := range d.pages {
			if err := use(d.body(p)); err != nil && len(d.pages) > 1 {
				return fmt.Errorf("page %d: %w", i+1, err)
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	for _, p := range d.pages {
		s.Total = max(s.Total, p.total())
		s.Pipe = s.Pipe || !p.showsItsEnd() && len(d.recording.Events) == 0
		if modified, err := http.ParseTime(p.Header.Get("Last-Modified")); err == nil && d.recording.TimeFrom == "@mtime" {
			s.Modified = new(stream.TimeOf(modified))
		}
	}
	return s
}

// showsItsEnd is false for a reply that just ends with its connection, as it would if it were cut.
func (p page) showsItsEnd() bool {
	return p.ContentLength >= 0 || len(p.TransferEncoding) > 0 || p.Uncompressed || p.ProtoMajor > 1
}

// total returns the number of records that the headers give for the whole feed, or 0.
func (p page) total() int {
	text := p.Header.Get("X-Total-Count")
	if span, all, ok := strings.Cut(p.Header.Get("Content-Range"), "/"); ok && !strings.HasPrefix(span, "bytes") {
		text = all
	}
	n, _ := strconv.Atoi(text)
	return n
}
