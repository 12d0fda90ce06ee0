package conformance

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
	"github.com/deltapipe/deltapipe/stream"
)

func eachLayout(t *testing.T, test func(*testing.T, kind, *subject)) {
	for _, k := range []kind{nestedKind, flatKind} {
		t.Run(k.name, func(t *testing.T) { test(t, k, k.open(t, k.host(t))) })
	}
}

func parseDocuments(t *testing.T, texts []string) []bson.Raw {
	t.Helper()
	documents := make([]bson.Raw, len(texts))
	for i, text := range texts {
		streamtest.Must(t, bson.UnmarshalExtJSON([]byte(text), false, &documents[i]))
	}
	return documents
}

// insert writes documents, given in Extended JSON, as another program would.
func (s *subject) insert(t *testing.T, texts ...string) {
	t.Helper()
	_, err := s.games(t).InsertMany(t.Context(), parseDocuments(t, texts))
	streamtest.Must(t, err)
}

// expectDocuments compares each top-level field, but for the version, in its type and its bytes.
func (s *subject) expectDocuments(t *testing.T, texts ...string) {
	t.Helper()
	cursor, err := s.games(t).Find(t.Context(), bson.D{})
	streamtest.Must(t, err)
	var stored []bson.Raw
	streamtest.Must(t, cursor.All(t.Context(), &stored))
	fieldsOf := func(documents []bson.Raw) map[string]bson.RawValue {
		fields := map[string]bson.RawValue{}
		for _, document := range documents {
			elements, err := document.Elements()
			streamtest.Must(t, err)
			for _, element := range elements {
				if element.Key() != store.VersionField {
					fields[fmt.Sprint(element.Key(), " of ", document.Lookup("_id"))] = element.Value()
				}
			}
		}
		return fields
	}
	got, want := fieldsOf(stored), fieldsOf(parseDocuments(t, texts))
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if !got[name].Equal(want[name]) {
			t.Fatalf("%s is %.200s, want %.200s", name, got[name], want[name])
		}
	}
}

func (s *subject) tryDump(lossy bool) (string, error) {
	var text bytes.Buffer
	err := replicate.Dump{Client: s.Client, Classes: []string{"Game"}, Lossy: lossy}.WriteTo(context.Background(), stream.NewWriter(&text), 0)
	return text.String(), err
}

// expectRefusedDump also checks that --lossy accepts the loss, and returns that dump.
func (s *subject) expectRefusedDump(t *testing.T, words ...string) string {
	t.Helper()
	text, err := s.tryDump(false)
	if expectError(t, err, append(words, "--lossy")...); text != "" {
		t.Fatalf("a refused dump wrote %s", text)
	}
	text, err = s.tryDump(true)
	streamtest.Must(t, err)
	return text
}

func (s *subject) dump(t *testing.T) string {
	t.Helper()
	text, err := s.tryDump(false)
	streamtest.Must(t, err)
	return text
}

func (s *subject) expectNoDifference(t *testing.T, from io.Reader) {
	t.Helper()
	err := replicate.Verify(t.Context(), s.Client, replicate.Options{}, feed(from),
		func(key string, stored, wanted []byte) error {
			return fmt.Errorf("%s is %s, not %s", key, stored, wanted)
		})
	streamtest.Must(t, err)
}

// copyAndMirror sends documents through dump and apply, to another database and back onto themselves.
func copyAndMirror(t *testing.T, k kind, from *subject, documents []string) {
	from.insert(t, documents...)
	dumped := from.dump(t)
	for _, to := range []*subject{k.open(t, k.host(t)), from} {
		streamtest.Must(t, to.apply(true, strings.NewReader(dumped)))
		to.expectDocuments(t, documents...)
		to.expectNoDifference(t, strings.NewReader(dumped))
		if len(to.warnings) > 0 {
			t.Errorf("got the warnings %q", to.warnings)
		}
	}
}

func TestTheBooksAreCopiedAsTheyAre(t *testing.T) {
	testbin.Need(t, "xz")
	text, err := exec.Command("xz", "-dc", testbin.Shared(t, "books.jsonl.xz")).Output()
	streamtest.Must(t, err)
	books := strings.Split(strings.TrimSpace(string(text)), "\n")
	if len(books) != 431 {
		t.Fatalf("read %d books", len(books))
	}
	eachLayout(t, func(t *testing.T, k kind, s *subject) { copyAndMirror(t, k, s, books) })
}

func TestEveryTypeAndIDIsCopiedAsItIs(t *testing.T) {
	const uuid = `{"$uuid":"00112233-4455-6677-8899-aabbccddeeff"}`
	eachLayout(t, func(t *testing.T, k kind, s *subject) {
		copyAndMirror(t, k, s, []string{
			`{"_id":1,"at":{"$date":"2009-04-01T00:00:00.000-0700"},"log":[{"z":{"$date":{"$numberLong":"-5"}},"a":` + uuid + `}]}`,
			`{"_id":{"$numberLong":"2"},"n":[{"$numberLong":"5"},{"$numberDecimal":"1.5"},{"$numberDecimal":"1E+3"},1.0,{"$numberDouble":"NaN"},{"$numberDouble":"-0.0"}]}`,
			`{"_id":"3","by":{"$ref":"Player","$id":{"$oid":"0123456789abcdef01234567"},"note":1}}`,
			`{"_id":4.5,"v":[{"$timestamp":{"t":1,"i":2}},{"$regularExpression":{"pattern":"^a","options":"i"}},{"$minKey":1},{"$maxKey":1}]}`,
			`{"_id":{"$numberDecimal":"0.1"},"v":[{"$code":"f"},{"$code":"f","$scope":{"a":1}},{"$symbol":"s"},{"$binary":{"base64":"AQ==","subType":"80"}}]}`,
			`{"_id":{"$oid":"507111111111111111111111"}}`,
			`{"_id":{"$oid":"0123456789abcdef01234567"},"n":1}`,
			`{"_id":` + uuid + `,"n":1}`,
			`{"_id":{"z":{"$numberLong":"1"},"a":{"$date":"2020-01-01T00:00:00Z"}},"n":1}`,
			`{"_id":{"$date":"2020-01-01T00:00:00Z"},"n":1}`,
			`{"_id":true,"n":1}`, `{"_id":null,"n":1}`, `{"_id":"{\"$gt\":0}","n":1}`,
		})
	})
}

func TestAMongoDBCopyIsFaithfulOrRefused(t *testing.T) {
	from, to := nestedKind.open(t, nestedKind.host(t)), nestedKind.open(t, nestedKind.host(t))
	from.ignoreCase(t)
	from.makeSeatsUnique(t)
	if dumped := from.dump(t); !strings.Contains(dumped, `"empty":["Game"]`) {
		t.Errorf("an empty collection was dumped as %s", dumped)
	}
	from.insert(t, `{"_id":"Ann","seat":1}`)
	streamtest.Must(t, to.apply(false, strings.NewReader(from.dump(t))))
	for _, document := range []bson.M{{"_id": "ANN"}, {"seat": 1}} {
		if _, err := to.games(t).InsertOne(t.Context(), document); !mongo.IsDuplicateKeyError(err) {
			t.Errorf("the copy answers %v to %v", err, document)
		}
	}
	from.insert(t, `{"_id":"a","o":{"a.b":1}}`)
	from.expectRefusedDump(t, "Game:a", "a name with a dot")
	expectError(t, from.Put(t.Context(), at(t, "Game:a", `o["a.b"]`, edit.AnyVersion), []byte("2")), "cannot address")
}

// ignoreCase gives the collection a collation under which Ann is ANN, and 007 is 7.
func (s *subject) ignoreCase(t *testing.T) {
	loose := options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2, NumericOrdering: true})
	streamtest.Must(t, s.games(t).Database().CreateCollection(t.Context(), "Game", loose))
}

func TestAKeyNeverReachesAnotherKeysDocument(t *testing.T) {
	s := nestedKind.open(t, nestedKind.host(t))
	s.ignoreCase(t)
	documents := []string{`{"_id":"Ann"}`, `{"_id":"007"}`}
	s.insert(t, documents...)
	for key, other := range map[string]string{"Game:ANN": "Game:Ann", "Game:7": "Game:007"} {
		expectError(t, s.Delete(t.Context(), edit.Edit{Key: key, IfVersion: edit.AnyVersion}), other)
		expectError(t, s.incr(t, key), other)
		expectError(t, s.resume(t.TempDir(), replicate.Options{Overwrite: true}, lines(create(key, `{"a":1}`), create(other, `{}`))), other)
	}
	s.expectDocuments(t, documents...)
}

func TestOnlyValidExtendedJSONBecomesAType(t *testing.T) {
	const odd = `{"a":{"$date":"soon"},"b":{"$date":"2020-01-01T00:00:00.000001Z"},"c":{"$numberLong":"5","x":1},"d":{"$numberInt":"5000000000"},"e":{"$ref":"#/a"}}`
	eachLayout(t, func(t *testing.T, _ kind, s *subject) {
		streamtest.Must(t, s.apply(false, lines(create("Game:a", odd))))
		s.expect(t, `{"Game:a":`+odd+`}`)
		s.expectDocuments(t, `{"_id":"a",`+strings.ReplaceAll(odd[1:], "$", "%24"))
	})
}

func TestAnUpdateSetsATypedValueWhole(t *testing.T) {
	s := nestedKind.open(t, nestedKind.host(t))
	write, wait := s.follow(t)
	write(begin, create("Game:1", `{"_id":1,"o":{"at":{"$date":"2020-01-01T00:00:00Z"},"by":{"$id":1,"$ref":"P"}}}`))
	s.await(t, `{"Game:1":{"_id":1,"o":{"at":{"$date":"2020-01-01T00:00:00Z"},"by":{"$id":1,"$ref":"P"}}}}`)
	last := `{"at":{"$date":"2021-01-01T01:00:00+01:00"},"by":{"$ref":"P","$id":{"$numberLong":"2"}}}`
	write(update("Game:1", `{"o":`+last+`}`), end)
	streamtest.Must(t, wait())
	s.expectDocuments(t, `{"_id":1,"o":`+last+`}`)
	s.expectNoDifference(t, lines(create("Game:1", `{"o":`+last+`}`)))
}

func (s *subject) incr(t *testing.T, key string) error {
	_, err := s.Incr(t.Context(), at(t, key, "n", edit.AnyVersion), number.Int(1))
	return err
}

func TestAKeyFindsItsDocumentWhateverTheTypeOfItsID(t *testing.T) {
	const object = `{"$oid":"0123456789abcdef01234567"}`
	eachLayout(t, func(t *testing.T, _ kind, s *subject) {
		s.insert(t, `{"_id":1,"n":1}`, `{"_id":`+object+`}`, `{"_id":{"b":1,"a":2}}`, `{"_id":9}`)
		for _, key := range []string{"Game:1", "Game:0123456789abcdef01234567", `Game:{"b":1,"a":2}`, "Game:2"} {
			streamtest.Must(t, s.incr(t, key))
		}
		s.expectDocuments(t, `{"_id":1,"n":2}`, `{"_id":`+object+`,"n":1}`, `{"_id":{"b":1,"a":2},"n":1}`, `{"_id":9}`, `{"_id":"2","n":1}`)
		streamtest.Must(t, s.apply(true, lines(create("Game:1", `{"n":7}`), create("Game:3", `{"_id":4}`))))
		s.expectDocuments(t, `{"_id":1,"n":7}`, `{"_id":"3","%5Fid":4}`)
	})
}

// Stored documents may have any _id as a string and once more as a field, and a wrapper as a subdocument.
func TestDocumentsOfEarlierReleasesStayWhereTheyAre(t *testing.T) {
	const fields = `"_id":1,"at":[{"$date":"2009-04-01T00:00:00.000-0700"}]`
	const stored = `"%5Fid":1,"at":[{"%24date":"2009-04-01T00:00:00.000-0700"}]`
	eachLayout(t, func(t *testing.T, _ kind, s *subject) {
		s.insert(t, `{"_id":"1","@version":1767225600000000,`+stored+`}`)
		s.expect(t, `{"Game:1":{`+fields+`}}`)
		streamtest.Must(t, s.incr(t, "Game:1"))
		streamtest.Must(t, s.Put(t.Context(), at(t, "Game:1", "at[2]", edit.AnyVersion), []byte("0")))
		s.expectDocuments(t, `{"_id":"1","n":1,`+strings.Replace(stored, "]", ",0]", 1)+`}`)
		s.insert(t, `{"_id":"a","@version":1767225600000000,"%5Fid":"a"}`)
		streamtest.Must(t, s.apply(false, lines(create("Game:1", `{`+fields+`}`), create("Game:a", `{"_id":"a","n":1}`), create("Game:b", `{"_id":"b"}`))))
		s.expectDocuments(t, `{"_id":"1",`+stored+`}`, `{"_id":"a","n":1}`, `{"_id":"b"}`)
		s.expectNoDifference(t, lines(create("Game:1", `{`+fields+`}`), create("Game:a", `{"_id":"a","n":1}`), create("Game:b", `{"_id":"b"}`)))
	})
}

func TestIDsThatAKeyCannotTellApartAreRefused(t *testing.T) {
	s := nestedKind.open(t, nestedKind.host(t))
	documents := []string{`{"_id":1,"n":1}`, `{"_id":"1","n":2}`, `{"_id":2.0,"n":3}`}
	s.insert(t, documents...)
	_, err := s.tryDump(true)
	expectError(t, err, "Game:1 names two documents")
	for key, cause := range map[string]string{"Game:1": "names two documents", "Game:2": "under the key Game:2.0"} {
		expectError(t, s.incr(t, key), cause)
		overwrite := replicate.Options{Upsert: true, Overwrite: true}
		expectError(t, s.applyWithin(overwrite, lines(create(key, `{}`))), cause)
		expectError(t, s.applyWithin(overwrite, lines(create(key, `{}`), remove(key))), cause)
	}
	s.expectDocuments(t, documents...)
	expectError(t, s.apply(false, lines(create("Game:5", `{"_id":5}`), create("Game:5.0", `{"_id":5.0}`))), "Game:5.0")
}

func TestARedisCopyIsFaithfulOrRefused(t *testing.T) {
	from, to := redisKind.open(t, redisKind.host(t)), redisKind.open(t, redisKind.host(t))
	texts := []string{`"hi"`, `"caf\u00e9" `, `""`, `"42"`, `1.10`, `1234e56`, `{"b": 1}`, `"`, `plain`}
	for i, text := range texts {
		from.redisCLI(t, "HSET", "Game:1", fmt.Sprint("f", i), text)
	}
	streamtest.Must(t, to.apply(false, strings.NewReader(from.dump(t))))
	for i, text := range texts {
		if got := to.redisCLI(t, "HGET", "Game:1", fmt.Sprint("f", i)); got != strings.TrimSpace(text) {
			t.Errorf("%s was copied as %s", text, got)
		}
	}
	if dumped := from.dump(t); !strings.Contains(dumped, `"1234e56"`) || to.dump(t) != dumped || to.redisCLI(t, "HEXISTS", "Game:1", store.VersionField) != "0" {
		t.Errorf("%s was copied as %s", dumped, to.dump(t))
	}
	for cause, command := range map[string][]string{
		"expiry": {"EXPIRE", "Game:2", "999"}, "not a hash": {"SET", "Game:2", "x"}, "spacing": {"HSET", "Game:2", "spaced", `{"a": 1}`},
	} {
		from.redisCLI(t, "DEL", "Game:2")
		streamtest.Must(t, from.incr(t, "Game:2"))
		from.redisCLI(t, command...)
		from.expectRefusedDump(t, "Game:2", cause)
	}
}
