// Package poll is "deltapipe poll": it fetches every page of a URL, and then stores them as one snapshot.
// A poll that fails is noted in the database.
package poll

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// Options say how to fetch a feed.
type Options struct {
	URL string
	// Headers and Data may be @FILE. Each poll reads it again, so that a token can be renewed.
	Headers []string
	Data    string
	Agent   string

	Next, Param, Page, Offset string
	Timeout                   time.Duration

	// Flags is any text that changes with the flags, since new flags make something else of the same reply.
	Flags string
	// KeepsNotes is set if the book is a database.
	KeepsNotes bool
}

// A Poller records one feed.
type Poller struct {
	Options
	url       *url.URL
	next      *record.Selector
	recording ingest.Options
	book      feed.Book
	// firstPause is about how long the first retry waits.
	firstPause time.Duration
}

// New returns a Poller. Its error is a usage error.
func New(o Options, recording ingest.Options, book feed.Book) (p *Poller, err error) {
	p = &Poller{Options: o, recording: recording, book: book, firstPause: 250 * time.Millisecond}
	p.url, err = url.Parse(o.URL)
	switch {
	case err != nil || !isWeb(p.url):
		return nil, fault.Usage("give a URL that starts with https:// or http://; noam-ingest reads files")
	case o.Next != "" && o.Page+o.Offset != "" || o.Page != "" && o.Offset != "":
		return nil, fault.Usage("use only one of --next, --page and --offset")
	case o.Param != "" && o.Next == "":
		return nil, fault.Usage("--param needs --next PATH, which says where each page has the cursor")
	case recording.TimeFrom == "@name":
		return nil, fault.Usage("a URL has no file name; --time-from takes a path, or @mtime for the header Last-Modified")
	case o.Next != "":
		p.next, err = record.ParseSelector(o.Next)
	}
	return p, err
}

// Every polls once in each period, until ctx is done. It tells of each failure, and goes on.
func (p *Poller) Every(ctx context.Context, period time.Duration, warn fault.Warn) error {
	for {
		due := time.Now().Add(period)
		err := p.Once(ctx)
		if refused, ok := errors.AsType[*statusError](err); ok && refused.retryAt.After(due) {
			due = refused.retryAt
		}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // being stopped is how --every ends
		case err != nil && fault.Status(err) == fault.StatusUsage:
			return err
		case err != nil:
			warn.Printf("%v: %v", clock.Now(), err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(due)):
		}
	}
}

// Once makes one poll.
func (p *Poller) Once(ctx context.Context) error {
	o := p.recording
	o.Started = clock.Now()
	f := o.Feed(p.book)
	c, err := p.newClient()
	o.Warn = func(w fault.Warning) {
		w.Text = c.secrets.hide(w.Text)
		p.recording.Warn(w)
	}
	if err == nil {
		err = p.record(ctx, c, o, f)
	}
	suggests := len(o.IDs) == 0
	if err != nil && (!suggests || fault.Status(err) != fault.StatusUsage) { // flags to paste hold no values
		err = hidden{err, c.secrets}
	}
	if suggests || !p.KeepsNotes || ctx.Err() != nil {
		return err
	}
	return p.note(f, err)
}

func (p *Poller) record(ctx context.Context, c *client, o ingest.Options, f *feed.Feed) error {
	x, err := o.Extractor(f)
	if err != nil {
		return err
	}
	request := fmt.Sprintf("%08x", uint32(xxhash.Sum64String(p.URL+"\n"+string(c.data)+"\n"+p.Flags))) // too short to give a secret away
	d := &download{Poller: p, client: c, extractor: x, startsAtOne: f.Before.Positions[pageOnePosition] == request}
	defer d.close()
	if len(o.IDs) > 0 && len(o.Events) == 0 {
		d.etag = lastETag(f.Before, request)
	}
	if err := d.fetchAll(ctx); err != nil {
		return fmt.Errorf("%s: %w", p.url.Host, err)
	}
	from := d.source()
	from.Stored = func(stored *ledger.Feed) {
		delete(stored.Positions, etagPosition)
		if d.startsAtOne {
			stored.SetPosition(pageOnePosition, request)
		}
		if d.etag != "" {
			stored.SetPosition(etagPosition, fmt.Sprintf(etagLayout, request, int64(clock.Now()), d.etag))
		}
	}
	return ingest.Run(ctx, o, p.book, []source.Source{from})
}

// A feed's position has a hash of the request, when the reply was stored, and its ETag. No file in git has that name.
const etagPosition, etagLayout = "/etag", "%s %d %q"

// This one has the hash of a request whose pages are known to start at 1.
const pageOnePosition = "/page-one"

// lastETag returns the ETag of the reply that the feed's classes hold, unless something else has written to them since.
func lastETag(before feed.State, request string) (etag string) {
	var sent string
	var stored int64
	_, err := fmt.Sscanf(before.Positions[etagPosition], etagLayout, &sent, &stored, &etag)
	if err != nil || sent != request || !before.Started || before.Clock > stream.Time(stored) {
		return ""
	}
	return etag
}

// note stores the outcome of a poll where that is news, and returns it.
func (p *Poller) note(f *feed.Feed, failure error) error {
	scope := p.recording.ScopeText()
	if failure == nil && !f.Before.IsFailing(scope) {
		return nil
	}
	err := p.book.Update(func(tx ledger.Tx) error {
		stored := tx.Feed(f.Name())
		if failure == nil {
			stored.Succeed(scope)
			return nil
		}
		stored.Fail(scope, clock.Now(), fmt.Sprintf("%.500s", strings.Map(printable, failure.Error())))
		delete(stored.Positions, etagPosition) // a 304 must not make a reply with a bad row look good
		return nil
	})
	if err != nil && failure != nil && strings.Contains(failure.Error(), err.Error()) {
		return failure
	}
	return errors.Join(failure, err)
}
