package bucket

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// IsURL reports whether a place is a URL of any kind. A path such as ./s3://x is none.
func IsURL(place string) bool {
	scheme, _, found := strings.Cut(place, "://")
	return found && !strings.Contains(scheme, "/")
}

// IsWritable reports whether a place is the URL of a bucket, and not that of a web server.
func IsWritable(place string) bool { return strings.HasPrefix(place, "s3://") }

// A PlaceError is a place that is spelled wrongly, which is bad usage.
type PlaceError struct{ error }

// Check refuses a place that is neither a URL that a store can have, nor plainly a local path.
func Check(place string) error {
	check := checkPath
	if IsURL(place) {
		check = checkURL
	}
	if err := check(place); err != nil {
		return PlaceError{err}
	}
	return nil
}

// checkPath refuses what was meant for somewhere else, and would become a folder with an odd name.
func checkPath(path string) error {
	first, _, _ := strings.Cut(path, "/")
	_, afterColon, hasColon := strings.Cut(first, ":")
	isClockTime := afterColon != "" && '0' <= afterColon[0] && afterColon[0] <= '9'
	switch {
	case path == "":
		return errors.New("the path is empty; is a shell variable not set?")
	case strings.HasPrefix(first, "~"):
		return fmt.Errorf("%s starts with a ~ that no shell has expanded; write the whole path, or start it with ./ if a directory really has that name", path)
	case hasColon && !isClockTime:
		return fmt.Errorf("%s looks like a place on another machine; give s3://BUCKET/PREFIX or a local path, which starts with ./ if a directory really has that name", first)
	}
	return nil
}

// checkURL shows only the scheme in its errors, since the rest may hold a password.
func checkURL(place string) error {
	scheme, rest, _ := strings.Cut(place, "://")
	switch host, _, _ := strings.Cut(rest, "/"); {
	case scheme != "s3" && scheme != "https" && scheme != "http":
		return fmt.Errorf("%s://… is a URL, and only s3:// and https:// are known; give one of those or a path, which starts with ./ if a directory really has that name", scheme)
	case host == "":
		return fmt.Errorf("%s://… has no bucket or host; is a shell variable not set?", scheme)
	case strings.Contains(host, "@"):
		return fmt.Errorf("%s://… holds a user's name, which messages would show; a private database needs s3:// and the AWS tools' credentials", scheme)
	case scheme == "s3" && strings.Contains(host, ":"):
		return fmt.Errorf("s3://… takes the name of a bucket, and not of a server; put the server's address in AWS_ENDPOINT_URL")
	case scheme == "s3" && strings.Contains(strings.TrimRight(rest, "/"), "//"):
		return fmt.Errorf("s3://… has an empty name between two slashes; is a shell variable not set?")
	case scheme == "s3" && (strings.Contains(rest+"/", "/./") || strings.Contains(rest+"/", "/../")):
		return fmt.Errorf("s3://… has . or .. for a name, which some servers follow and others do not; write the prefix without them")
	case scheme == "s3":
		return nil
	}
	if _, err := url.Parse(place); err != nil || strings.ContainsAny(rest, "?#") {
		return fmt.Errorf("%s://… is not the plain address of a directory; give the one that holds manifest.json, with no ? or #", scheme)
	}
	return nil
}
