package poll

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// A client makes the requests of one poll.
type client struct {
	http.Client
	origin *url.URL
	// private headers go only to the origin, and public ones to any host.
	private, public http.Header
	data            []byte // nil for a GET
	secrets         secrets
}

// A request is for one page.
type request struct {
	url  *url.URL
	data []byte
	etag string
}

// newClient returns a client even with an error, which may need its secrets hidden.
func (p *Poller) newClient() (c *client, err error) {
	c = &client{origin: p.url, private: http.Header{}, public: http.Header{"User-Agent": {p.Agent}}}
	c.CheckRedirect = c.redirect
	c.secrets.findIn(p.url.RequestURI())
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		c.private.Set("Authorization", "Basic "+login)
		c.secrets = append(c.secrets, login, cmp.Or(password, user.Username()))
	}
	for _, arg := range p.Headers {
		if err := c.addHeaders(arg); err != nil {
			return c, err
		}
	}
	if p.Data == "" {
		return c, nil
	}
	if c.data, err = textOrFile("--data", p.Data); err != nil {
		return c, err
	}
	c.secrets.findIn(string(c.data))
	if json.Valid(c.data) {
		c.public.Set("Content-Type", "application/json")
	} else {
		c.public.Set("Content-Type", "application/x-www-form-urlencoded")
		c.data = bytes.TrimRight(c.data, "\r\n")
	}
	return c, nil
}

func textOrFile(flag, arg string) ([]byte, error) {
	name, isFile := strings.CutPrefix(arg, "@")
	if !isFile {
		return []byte(arg), nil
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF")), nil
}

var headerLine = regexp.MustCompile("^([\\w!#$%&'*+.^`|~-]+):[ \t]*([^\\x00-\\x1f\\x7f]+)$")

func (c *client) addHeaders(arg string) error {
	text, err := textOrFile("--header", arg)
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		found := headerLine.FindStringSubmatch(line)
		if found == nil {
			return fault.Usage("--header takes 'NAME: VALUE', or @FILE with one such on each line; is a shell variable not set?")
		}
		c.private.Add(found[1], found[2])
		if name := strings.ToLower(found[1]); !strings.HasPrefix(name, "accept") && name != "content-type" {
			c.secrets = append(c.secrets, found[2], found[2][1+strings.LastIndexAny(found[2], " ="):])
		}
	}
	return err
}

func isWeb(u *url.URL) bool { return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" }

// isOrigin reports whether u has the host and port of the feed's own URL. A move from port 80 to HTTPS stays there.
func (c *client) isOrigin(u *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	from, to := port(c.origin), port(u)
	return strings.EqualFold(u.Hostname(), c.origin.Hostname()) && (from == to || from == "80" && to == "443" && u.Scheme == "https")
}

// address gives a request the headers that its host may see, or refuses to go there.
func (c *client) address(r *http.Request, etag string) error {
	switch {
	case !isWeb(r.URL) || c.origin.Scheme == "https" && r.URL.Scheme != "https":
		return backoff.Permanent(fmt.Errorf("it leads away from HTTPS, to %.20s://%.80s; poll that address itself, if you trust it", r.URL.Scheme, r.URL.Host))
	case r.Method == http.MethodPost && !c.isOrigin(r.URL):
		return backoff.Permanent(fmt.Errorf("it leads to another host, %.80s, which --data is not sent to; poll that address itself, if you trust it", r.URL.Host))
	}
	r.Header = c.public.Clone() // so a redirect has no Referer, which would show the query
	if c.isOrigin(r.URL) {
		maps.Copy(r.Header, c.private)
		r.Host = c.private.Get("Host")
	}
	if etag != "" {
		r.Header.Set("If-None-Match", etag)
	}
	return nil
}

func (c *client) redirect(r *http.Request, via []*http.Request) error {
	if len(via) > 10 {
		return backoff.Permanent(errors.New("it redirects more than 10 times"))
	}
	return c.address(r, via[0].Header.Get("If-None-Match"))
}

// fetch copies one reply's body to body. An error is marked as permanent unless another try may do better.
func (c *client) fetch(ctx context.Context, page request, body io.Writer) (*http.Response, error) {
	method := http.MethodGet
	if page.data != nil {
		method = http.MethodPost
	}
	address := *page.url
	address.User, address.RawQuery = nil, strings.ReplaceAll(address.RawQuery, " ", "%20")
	r, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(page.data))
	if err == nil {
		err = c.address(r, page.etag)
	}
	if err != nil {
		return nil, backoff.Permanent(withoutURL(err))
	}
	reply, err := c.Do(r)
	if err != nil {
		name, _ := errors.AsType[*net.DNSError](err)
		if name != nil && name.IsNotFound || errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) {
			return nil, backoff.Permanent(withoutURL(err))
		}
		return nil, withoutURL(err)
	}
	defer func() { _ = reply.Body.Close() }() // it is only read
	if err := c.checkStatus(reply, page); err != nil {
		return nil, err
	}
	if _, err := io.Copy(body, reply.Body); err != nil && !errors.As(err, new(*backoff.PermanentError)) {
		return nil, fmt.Errorf("the transfer was cut short: %w", err)
	} else if err != nil {
		return nil, err
	}
	return reply, nil
}

func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// A statusError is a reply that is not the page. Its body is never shown, since that may quote the request.
type statusError struct {
	code    int
	hint    string
	retryAt time.Time
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))) + e.hint
}

// Unwrap tells backoff how long the server asks it to wait.
func (e *statusError) Unwrap() error {
	if wait := time.Until(e.retryAt); wait > 0 {
		return &backoff.RetryAfterError{Duration: wait}
	}
	return nil
}

func (c *client) checkStatus(reply *http.Response, page request) error {
	e := &statusError{code: reply.StatusCode, retryAt: retryTime(reply.Header.Get("Retry-After"))}
	switch code := e.code; {
	case code/100 == 2 && code != http.StatusAccepted && code != http.StatusPartialContent, code == http.StatusNotModified && page.etag != "":
		return nil
	case !e.retryAt.IsZero():
		e.hint = ", and asks to wait until " + e.retryAt.UTC().Format(time.RFC3339)
		return e
	case code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code == http.StatusAccepted:
		return e
	case !c.isOrigin(reply.Request.URL) && len(c.private) > 0:
		e.hint = fmt.Sprintf(" at %.80s, another host, which gets no --header", reply.Request.URL.Host)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		e.hint = "; give a valid token with --header"
	}
	return backoff.Permanent(e)
}

// retryTime reads the header Retry-After, which has seconds or a date. It returns the zero time for anything else.
func retryTime(header string) time.Time {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	t, _ := http.ParseTime(header)
	return t
}
