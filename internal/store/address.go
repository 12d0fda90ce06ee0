package store

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// An Address is the URL of a store whose driver does not read URLs itself:
//
//	SCHEME://USER:PASSWORD@HOST:PORT,HOST:PORT/PATH?tls=true&tlsCAFile=FILE
type Address struct {
	User, Password string
	// Hosts has at least one host, each with its port if the URL gives one.
	Hosts []string
	// Path is the decoded parts between the slashes.
	Path []string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// Options holds those that the caller named.
	Options url.Values
}

// ParseAddress reads a URL. The password counts only if the URL has none. Errors
// show form as the way to write it. Beside tls and tlsCAFile, only the named options are allowed.
func ParseAddress(address, password, form string, options ...string) (Address, error) {
	_, rest, _ := strings.Cut(address, "://")
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@') + 1
	a := Address{Hosts: strings.Split(authority[at:], ",")}
	// url.Parse refuses a list of hosts, so it gets one at a time. Its errors may quote the password.
	for _, host := range a.Hosts {
		parsed, err := url.Parse("//" + authority[:at] + host + "/" + path)
		if err != nil || parsed.Hostname() == "" || parsed.Fragment != "" {
			return a, fault.Usage("the URL cannot be read; write %s, and percent-encode any special characters", form)
		}
		own, _ := parsed.User.Password()
		a.User, a.Password = parsed.User.Username(), cmp.Or(own, password)
		a.Path = strings.FieldsFunc(parsed.Path, func(r rune) bool { return r == '/' })
	}
	return a, a.readOptions(query, slices.Concat([]string{"tls", "tlsCAFile"}, options))
}

// WithPort returns one of an Address's Hosts with a port, which is usual unless it has its own.
func WithPort(host, usual string) string {
	parts := url.URL{Host: host}
	return net.JoinHostPort(parts.Hostname(), cmp.Or(parts.Port(), usual))
}

// ExplainTLS adds a hint to an error that an Address's TLS options cause. It returns any other as it is.
func ExplainTLS(err error) error {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case untrusted:
		return fmt.Errorf("%w; name its authority's certificate in the URL's tlsCAFile", err)
	case misnamed:
		return fmt.Errorf("%w; reach the server by a name that its certificate has", err)
	case plain || errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; give the server's port for TLS, or leave the URL's TLS options out", err)
	}
	return err
}

func (a *Address) readOptions(query string, known []string) (err error) {
	if a.Options, err = url.ParseQuery(query); err != nil {
		return fault.Usage("the URL's options cannot be read; write ?NAME=VALUE&NAME=VALUE")
	}
	for name := range a.Options {
		if !slices.Contains(known, name) {
			return fault.Usage("the URL has the option %q; this store takes only %s", name, strings.Join(known, ", "))
		}
	}
	switch secure := a.Options.Get("tls"); {
	case secure == "true" || !a.Options.Has("tls") && a.Options.Has("tlsCAFile"):
		a.TLS = &tls.Config{}
	case a.Options.Has("tls") && secure != "false":
		return fault.Usage("write tls=true or tls=false in the URL")
	case a.Options.Has("tlsCAFile"):
		return fault.Usage("the URL has tlsCAFile and tls=false; leave one out")
	}
	if !a.Options.Has("tlsCAFile") {
		return nil
	}
	certificates, err := os.ReadFile(a.Options.Get("tlsCAFile"))
	if err != nil {
		return fmt.Errorf("tlsCAFile: %w", err)
	}
	if a.TLS.RootCAs = x509.NewCertPool(); !a.TLS.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("tlsCAFile: %s holds no certificate in PEM format", a.Options.Get("tlsCAFile"))
	}
	return nil
}
