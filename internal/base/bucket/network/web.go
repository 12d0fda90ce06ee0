package network

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// openWeb reads static files.
func openWeb(root string, p Patience) bucket.Store {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	p.limit(transport)
	client := &http.Client{Transport: transport}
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
		if err := checkResponse(response); err != nil {
			_ = response.Body.Close() // its head says enough
			return bucket.Reply{}, err
		}
		return readBody(response.Body, r.Range, response.Header.Get("Content-Range"), "")
	}
}

// checkResponse accepts a response whose body is the file's own bytes.
func checkResponse(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusOK, http.StatusPartialContent:
		if encoding := response.Header.Get("Content-Encoding"); slices.Contains([]string{"gzip", "deflate", "br", "zstd"}, encoding) {
			return fmt.Errorf("the server sends it compressed with %s; publish the files as they are, with no Content-Encoding", encoding)
		}
		return nil
	case http.StatusRequestedRangeNotSatisfiable:
		return errBeyondEnd
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s; check the address, and that the files need no login, or read a private bucket as s3://", response.Status)
	}
	return refusal(response.StatusCode, response.Status)
}
