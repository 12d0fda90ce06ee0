package store

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	for address, want := range map[string]string{
		"x://h":                                ` fallback [h] [] false`,
		"x://ann@h:1,[::1]:2,g/a/b%20c/?own=1": `ann fallback [h:1 [::1]:2 g] [a b c] false`,
		"x://a%40b:s3%2Fcret@h?tls=true":       `a@b s3/cret [h] [] true`,
		"x://h/a?tls=false":                    ` fallback [h] [a] false`,
		"x://":                                 "write FORM",
		"x://h,/a":                             "write FORM",
		"x://h/a#b":                            "write FORM",
		"x://ann:s3cret@h:port":                "write FORM",
		"x://ann:s3^cret@h":                    "percent-encode",
		"x://h?ssl=true":                       "only tls, tlsCAFile, own",
		"x://h?tls":                            "tls=true or tls=false",
		"x://h?tls=false&tlsCAFile=a":          "leave one out",
		"x://h?tlsCAFile=":                     "no such file",
		"x://h?tls=true&tlsCAFile=address.go":  "no certificate",
	} {
		a, err := ParseAddress(address, "fallback", "FORM", "own")
		if err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3")) {
			t.Errorf("%s: got the error %v, want %s", address, err, want)
		} else if got := fmt.Sprintf("%s %s %s %s %t", a.User, a.Password, a.Hosts, a.Path, a.TLS != nil); err == nil && got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestTLSFaultsNameTheirCure(t *testing.T) {
	for cure, cause := range map[string]error{
		"tlsCAFile":       &tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}},
		"by a name":       &tls.CertificateVerificationError{Err: x509.HostnameError{Certificate: &x509.Certificate{}, Host: "db"}},
		"port for TLS":    tls.RecordHeaderError{},
		"TLS options out": http.ErrSchemeMismatch,
	} {
		if err := ExplainTLS(cause); !strings.Contains(err.Error(), cure) || !errors.Is(err, cause) {
			t.Errorf("got %v, want %s", err, cure)
		}
	}
}
