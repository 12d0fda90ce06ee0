package network

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// openWeb reads static files.
func openWeb(root string, p Patience) bucket.Store {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	p.limit(transport)
	client := &http.Client{Transport: staysOnHTTPS{transport}}
	var isPublic atomic.Bool // it has served a file
	return func(r bucket.Request) (bucket.Reply, error) {
		if r.Verb != bucket.Get {
			return bucket.Reply{}, errors.New("a web server only serves files")
		}
		request, err := http.NewRequest(http.MethodGet, root+"/"+(&url.URL{Path: r.Name}).EscapedPath(), nil)
		if err != nil {
			return bucket.Reply{}, err
		}
		request.Header.Set("Accept-Encoding", "identity") // a range must count the file's own bytes
		if r.Range != bucket.Whole {
			request.Header.Set("Range", rangeHeader(r.Range))
		}
		response, err := client.Do(request)
		if err != nil {
			return bucket.Reply{}, unsent(errors.Unwrap(err))
		}
		if err := checkResponse(response, isPublic.Load()); err != nil {
			_ = response.Body.Close() // it was only read
			return bucket.Reply{}, err
		}
		isPublic.Store(true)
		return readBody(response.Body, r.Range, response.Header.Get("Content-Range"), "")
	}
}

// checkResponse accepts a response whose body is the file's own bytes.
func checkResponse(response *http.Response, isPublic bool) error {
	switch response.StatusCode {
	case http.StatusOK, http.StatusPartialContent:
		if encoding := response.Header.Get("Content-Encoding"); slices.Contains([]string{"gzip", "deflate", "br", "zstd"}, encoding) {
			return fmt.Errorf("the server sends it compressed with %s; publish the files as they are, with no Content-Encoding", encoding)
		}
		return nil
	case http.StatusRequestedRangeNotSatisfiable:
		return errBeyondEnd
	case http.StatusUnauthorized, http.StatusForbidden:
		if isPublic && isAccessDenied(response) {
			return fs.ErrNotExist
		}
		return fmt.Errorf("%s; check the address, and that the files need no login, or read a private bucket as s3://", response.Status)
	}
	return refusal(response.StatusCode, response.Status)
}

// isAccessDenied recognises the answer that a bucket gives for a missing object, unless the public may list it.
func isAccessDenied(response *http.Response) bool {
	start, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // half an answer is no such answer
	return bytes.Contains(start, []byte("<Code>AccessDenied</Code>"))
}
