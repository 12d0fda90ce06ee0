package network

import (
	"errors"
	"net/http"
	"net/url"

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
		if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
			return readBody(response.Body, r.Range, response.Header.Get("Content-Range"), "")
		}
		_ = response.Body.Close() // its status says enough
		if response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
			return bucket.Reply{}, errBeyondEnd
		}
		return bucket.Reply{}, refusal(response.StatusCode, response.Status)
	}
}
