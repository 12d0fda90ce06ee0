package conformance

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

// A typeCase edits a record that another program wrote. Its fields before and
// after are in the store's own notation, and a refusal leaves them as they were.
type typeCase struct {
	before, command, rule string
	after, refusal        string
}

func (c typeCase) run(t *testing.T, s *subject, write func(fields string), read func() []byte) {
	t.Helper()
	write(c.before)
	words := strings.Fields(c.command)
	target := at(t, "Game:1", words[1], edit.AnyVersion)
	var err error
	if c.rule != "" {
		target.Rules, err = partition.Parse(c.rule)
		streamtest.Must(t, err)
	}
	switch words[0] {
	case "put":
		err = s.Put(t.Context(), target, []byte(words[2]))
	case "delete":
		err = s.Delete(t.Context(), target)
	case "incr":
		_, err = s.Incr(t.Context(), target, number.Int(1))
	}
	if c.refusal != "" {
		expectError(t, err, c.refusal)
		c.after = c.before
	} else {
		streamtest.Must(t, err)
	}
	var fields map[string]any
	streamtest.Must(t, json.Unmarshal(read(), &fields))
	for _, name := range []string{"_id", store.IDField, store.VersionField} {
		delete(fields, name)
	}
	if got, want := streamtest.Encode(fields), streamtest.Encode(streamtest.Decode([]byte("{"+c.after+"}"))); got != want {
		t.Errorf("%s gave\n%.500s\nwant\n%.500s", c.command, got, want)
	}
}

func TestAnEditKeepsMongoDBsTypes(t *testing.T) {
	const (
		date    = `{"$date":{"$numberLong":"5000"}}`
		entry   = `{"at":` + date + `,"by":{"$oid":"0123456789abcdef01234567"}}`
		one     = `{"$numberInt":"1"}`
		long    = `{"$numberLong":"1"}`
		various = long + `,{"$numberDecimal":"1.5"},{"$numberDouble":"NaN"},{"$ref":"Player","$id":` + long + `}`
	)
	cases := map[string][]typeCase{
		"": {
			{before: `"log":[{"at":` + date + `},` + entry + `]`, command: "delete log[1]", after: `"log":[` + entry + `]`},
			{before: `"a":[` + date + `,"x",` + various + `]`, command: "delete a[2]", after: `"a":[` + date + `,` + various + `]`},
			{before: `"a[1]":` + one + `,"a[2]":` + long, command: "delete a[1]", after: `"a[1]":` + long},
			{before: `"a[1]":` + long + `,"a[2]":` + one, command: "delete a[1]", after: `"a[1]":` + one},
			{before: `"a[1]":{"at":` + date + `}`, command: "incr a[1].n", after: `"a[1]":{"at":` + date + `,"n":` + one + `}`},
			{before: `"at":` + date, command: `put at {"x":1}`, after: `"at":{"x":` + one + `}`},
			{before: `"at":` + date, command: "incr n", rule: "EAV", after: `"at":` + date + `,"n":` + one},
			{before: `"n":` + long, command: "incr n", after: `"n":{"$numberLong":"2"}`},
			{before: `"n":{"$numberDecimal":"1.5"}`, command: "incr n", after: `"n":{"$numberDecimal":"2.5"}`},
			{before: `"n":{"$numberDouble":"1.0"}`, command: "incr n", after: `"n":{"$numberDouble":"2.0"}`},
			{before: `"at":` + date, command: "incr at.n", refusal: "put a whole new value"},
		},
		"nested": {{before: `"a[1]":` + date, command: "incr n", after: `"a":[` + date + `],"n":` + one}},
		"flat": {
			{before: `"at":` + date, command: "incr n", rule: "EAO", after: `"@value":{"at":` + date + `,"n":` + one + `}`},
			{before: `"at":` + date, command: "incr n", rule: "EAV", refusal: "--rule that keeps it whole"},
		},
	}
	for layout, cases := range cases {
		k := mongoKind(layout)
		s := k.open(t, k.host(t))
		games := s.games(t)
		for _, c := range cases {
			c.run(t, s, func(fields string) {
				var document bson.D
				streamtest.Must(t, bson.UnmarshalExtJSON([]byte(`{"_id":"1",`+fields+`}`), true, &document))
				s.asApplication(t, "Game:1", "")
				_, err := games.InsertOne(t.Context(), document)
				streamtest.Must(t, err)
			}, func() []byte {
				raw, err := games.FindOne(t.Context(), bson.D{}).Raw()
				streamtest.Must(t, err)
				text, err := bson.MarshalExtJSON(raw, true, false)
				streamtest.Must(t, err)
				return text
			})
		}
	}
}

// callDynamoDB makes a request about the table of the class Game, and returns the Item of the reply.
func (s *subject) callDynamoDB(t *testing.T, action, fields string) []byte {
	t.Helper()
	body := strings.NewReader(`{"TableName":"` + s.options.TablePrefix + `Game",` + fields + `}`)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.options.Endpoint, body)
	streamtest.Must(t, err)
	request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	request.Header.Set("X-Amz-Target", "DynamoDB_20120810."+action)
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/dynamodb/aws4_request")
	response, err := http.DefaultClient.Do(request)
	streamtest.Must(t, err)
	text, err := io.ReadAll(response.Body)
	streamtest.Must(t, response.Body.Close())
	var reply struct{ Item json.RawMessage }
	if err != nil || response.StatusCode != http.StatusOK || json.Unmarshal(text, &reply) != nil {
		t.Fatalf("%s: %v: %s", action, err, text)
	}
	return reply.Item
}

func TestAnEditKeepsDynamoDBsSets(t *testing.T) {
	const set, list, numbers, id = `{"SS":["a"]}`, `{"L":[{"S":"a"}]}`, `{"NS":["1"]}`, `"@id":{"S":"1"}`
	s := dynamoKind.open(t, dynamoKind.host(t))
	s.asApplication(t, "Game:1", `{"by":"them"}`) // which creates the table
	for _, c := range []typeCase{
		{before: `"o":{"M":{"tags":` + set + `,"n":{"N":"1"}}}`, command: "incr o.n", after: `"o":{"M":{"tags":` + set + `,"n":{"N":"2"}}}`},
		{before: `"a":{"L":[` + set + `,` + list + `,` + numbers + `]}`, command: "delete a[1]", after: `"a":{"L":[` + list + `,` + numbers + `]}`},
		{before: `"a[1]":` + list + `,"a[2]":` + set, command: "delete a[1]", after: `"a[1]":` + set},
		{before: `"tags":` + set, command: "incr n", rule: "EAO", after: `"@value":{"M":{"tags":` + set + `,"n":{"N":"1"}}}`},
		{before: `"tags":` + set, command: `put tags ["b"]`, after: `"tags":{"L":[{"S":"b"}]}`},
		{before: `"tags":` + set, command: "incr n", rule: "EAV", refusal: "--rule that keeps it whole"},
		{before: `"tags":` + set, command: `put tags[2] "b"`, refusal: "put a whole new value"},
	} {
		c.run(t, s, func(fields string) { s.callDynamoDB(t, "PutItem", `"Item":{`+id+`,`+fields+`}`) },
			func() []byte { return s.callDynamoDB(t, "GetItem", `"Key":{`+id+`}`) })
	}
	s.expectRefusedDump(t, "Game:1", "sets")
	s.asApplication(t, "Game:1", "")
	s.callDynamoDB(t, "UpdateTimeToLive", `"TimeToLiveSpecification":{"Enabled":true,"AttributeName":"until"}`)
	s.expectRefusedDump(t, "its time to live")
}
