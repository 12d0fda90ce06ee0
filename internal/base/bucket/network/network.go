// Package network makes the requests of package bucket, to S3 and to web servers.
// Only deltapipe-bucket links it.
package network

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// Patience says when to give up.
type Patience struct {
	// Silence is how long a connection may carry no byte. A transfer that keeps moving may take any time.
	Silence time.Duration
	// Pause is the wait after the first attempt. Each later one is twice as long.
	Pause    time.Duration
	Attempts uint
}

// Usual gives up on a server that refuses connections after some 8 seconds, and on a silent one after two minutes.
var Usual = Patience{Silence: 20 * time.Second, Pause: 250 * time.Millisecond, Attempts: 6}

const mostConnections = 32

// Open returns the store at a URL that has passed bucket.Check.
func Open(url string, p Patience) bucket.Store {
	url = strings.TrimRight(url, "/")
	if bucket.IsWritable(url) {
		return p.retrying(url, openS3(url, p))
	}
	return p.retrying(url, openWeb(url, p))
}

var errBeyondEnd = errors.New("the range starts after the end of the object")

// retrying repeats a request while it fails for a reason that may pass, and names the object in its error.
func (p Patience) retrying(url string, once bucket.Store) bucket.Store {
	return func(r bucket.Request) (bucket.Reply, error) {
		attempts := p.Attempts
		if r.If != "" {
			attempts = 1
		}
		pauses := &backoff.ExponentialBackOff{InitialInterval: p.Pause, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Minute}
		reply, err := backoff.Retry(context.Background(), func() (bucket.Reply, error) {
			reply, err := once(r)
			if errors.Is(err, errBeyondEnd) { // the whole object tells how short it is
				reply, err = once.Get(r.Name, bucket.Whole)
			}
			if err != nil && !errors.Is(err, bucket.ErrUnanswered) {
				err = backoff.Permanent(err)
			}
			return reply, err
		}, backoff.WithBackOff(pauses), backoff.WithMaxTries(attempts))
		if err != nil {
			err = fmt.Errorf("cannot %s %s/%s: %w", r.Verb, url, r.Name, err)
		}
		return reply, err
	}
}

// limit makes a transport's connections fail when they fall silent.
func (p Patience) limit(t *http.Transport) {
	t.MaxConnsPerHost, t.MaxIdleConnsPerHost, t.IdleConnTimeout = mostConnections, mostConnections, p.Silence/2
	t.DisableCompression = true
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: p.Silence}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watched{conn, p.Silence}, nil
	}
}

// A watched connection moves its deadline on with each read and write.
type watched struct {
	net.Conn
	silence time.Duration
}

func (w watched) Read(data []byte) (int, error) {
	_ = w.SetDeadline(time.Now().Add(w.silence)) // it fails only once the connection is closed
	return w.Conn.Read(data)
}

func (w watched) Write(data []byte) (int, error) {
	_ = w.SetDeadline(time.Now().Add(w.silence)) // as in Read
	return w.Conn.Write(data)
}

var errLeavesHTTPS = errors.New("the server redirects from HTTPS to plain HTTP, where anyone on the way could read or change the data; give an address that stays on HTTPS")

// staysOnHTTPS is a transport that follows no redirect away from HTTPS.
type staysOnHTTPS struct{ http.RoundTripper }

func (t staysOnHTTPS) RoundTrip(r *http.Request) (*http.Response, error) {
	if redirect := r.Response; redirect != nil && redirect.Request.URL.Scheme == "https" && r.URL.Scheme != "https" {
		if r.Body != nil {
			_ = r.Body.Close() // it was never read
		}
		return nil, errLeavesHTTPS
	}
	return t.RoundTripper.RoundTrip(r)
}

func unanswered(cause error) error { return fmt.Errorf("%w (%s)", bucket.ErrUnanswered, cause.Error()) }

// unsent judges the error of a request that got no response. A bad certificate, redirect or host name will not pass.
func unsent(err error) error {
	if errors.Is(err, errLeavesHTTPS) {
		return errLeavesHTTPS
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s; if the server has a certificate of its own making, name that file in SSL_CERT_FILE", err.Error())
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return errors.New(err.Error())
	}
	return unanswered(err)
}

// refusal turns a response's status, and the server's words for it, into an error.
func refusal(status int, words string) error {
	switch {
	case status == http.StatusNotFound:
		return fs.ErrNotExist
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500 && status != http.StatusNotImplemented:
		return unanswered(errors.New(words))
	}
	return errors.New(words)
}

// rangeHeader is empty for the whole object.
func rangeHeader(r bucket.Range) string {
	switch {
	case r == bucket.Whole:
		return ""
	case r.Offset < 0:
		return fmt.Sprintf("bytes=%d", r.Offset)
	case r.Length == 0:
		return fmt.Sprintf("bytes=%d-", r.Offset)
	}
	return fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1)
}

// readBody makes sure that it has all that the response promised, since a short read would pass for damage.
func readBody(body io.ReadCloser, asked bucket.Range, contentRange, etag string) (bucket.Reply, error) {
	defer func() { _ = body.Close() }() // it was only read
	data, err := io.ReadAll(body)
	if err != nil {
		return bucket.Reply{}, unanswered(err)
	}
	reply := bucket.Reply{Data: data, Size: int64(len(data)), ETag: etag}
	if contentRange == "" {
		return reply, nil
	}
	var last int64
	_, err = fmt.Sscanf(contentRange, "bytes %d-%d/%d", &reply.Offset, &last, &reply.Size)
	if from, to := asked.Within(reply.Size); err != nil || last+1-reply.Offset != int64(len(data)) || reply.Offset > from || last+1 < to {
		return bucket.Reply{}, unanswered(fmt.Errorf("%d bytes came as %q for %q", len(data), contentRange, rangeHeader(asked)))
	}
	return reply, nil
}
