// Package bucket reaches the objects below a URL:
//
//	store := bucket.Connect("s3://polls/bikes")
//	reply, err := store.Get("manifest.json", bucket.Whole)
//	err = store.Put("manifest.json", data, reply.ETag)
//
// It has no network code, which would make every command larger and slower to start.
// Connect starts the program deltapipe-bucket instead, and sends it the requests through a pipe.
package bucket

import (
	"errors"
	"io/fs"
)

// A Store carries out requests. Any number of goroutines may call it at once.
type Store func(Request) (Reply, error)

// A Verb is what a request does.
type Verb string

// The verbs.
const (
	Get    Verb = "get"
	Put    Verb = "put"
	List   Verb = "list"
	Delete Verb = "delete"
)

// A Request names an object, or for List the start of some names, relative to the store's URL.
type Request struct {
	Verb  Verb
	Name  string
	Range Range  `json:",omitzero"`
	If    string `json:",omitempty"` // the ETag that Put may replace, or Absent; empty for any
	Page  string `json:",omitempty"` // for List, the Next of the page before
	Data  []byte `json:"-"`
}

// A Range is some bytes of an object. A negative Offset counts from its end, and a Length of 0 goes to its end.
type Range struct{ Offset, Length int64 }

// Whole is the Range of all bytes.
var Whole = Range{}

// Within returns where the range starts and stops in an object of the given size.
func (r Range) Within(size int64) (from, to int64) {
	if from = min(r.Offset, size); from < 0 {
		from = max(0, size+from)
	}
	if r.Length == 0 {
		return from, size
	}
	return from, min(size, from+r.Length)
}

// Absent is the condition that there is no such object yet.
const Absent = "*"

// A Reply to Get has the bytes from Offset on. They may be more than were asked for, since not every server knows ranges.
type Reply struct {
	Data   []byte `json:"-"`
	Offset int64  `json:",omitempty"`
	Size   int64  `json:",omitempty"` // of the whole object
	ETag   string `json:",omitempty"`

	// Names are those that List found, in order. Next is the token of the next page, if there is one.
	Names []string `json:",omitempty"`
	Next  string   `json:",omitempty"`
}

// A failed request wraps one of these, or fs.ErrNotExist, if that is the reason.
var (
	// ErrCondition means that a Put was turned down because of its If.
	ErrCondition = errors.New("the object is not as the write expected")
	// ErrUnanswered means that the server gave no answer, or one that may change. A write may have taken effect.
	ErrUnanswered = errors.New("the server gave no usable answer")
)

var reasons = []error{fs.ErrNotExist, ErrCondition, ErrUnanswered}

// Get reads a range of an object.
func (s Store) Get(name string, r Range) (Reply, error) {
	return s(Request{Verb: Get, Name: name, Range: r})
}

// Put writes a whole object. A write with a condition is sent only once, since the caller must find out what became of it.
func (s Store) Put(name string, data []byte, condition string) error {
	_, err := s(Request{Verb: Put, Name: name, Data: data, If: condition})
	return err
}

// List returns one page of the names that start with prefix. The first page has no token.
func (s Store) List(prefix, page string) (Reply, error) {
	return s(Request{Verb: List, Name: prefix, Page: page})
}

// Delete removes an object, if there is one.
func (s Store) Delete(name string) error {
	_, err := s(Request{Verb: Delete, Name: name})
	return err
}
