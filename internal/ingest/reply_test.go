package ingest_test

import (
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/ingest"
)

func TestAReplyThatIsPartialOrAnErrorIsRefused(t *testing.T) {
	const items = `"items":[{"id":1,"n":40},{"id":2,"n":60}]`
	for _, c := range []struct{ records, id, reply, evidence string }{
		{"items", "id", `{"exceededTransferLimit":true,` + items + `}`, "exceededTransferLimit is true"},
		{"items", "id", `{` + items + `,"next":"/?page=2"}`, "next leads to a next page"},
		{"items", "id", `{` + items + `,"metadata":{"continue":"eyJ2"}}`, "metadata.continue leads"},
		{"items", "id", `{` + items + `,"links":[{"rel":"next","href":"/2"}]}`, "links[1] leads"},
		{"items", "id", `{` + items + `,"_links":{"next":{"href":"/2"}}}`, "_links.next leads"},
		{"data.items", "id", `{"data":{` + items + `,"pageInfo":{"hasNextPage":true}}}`, "data.pageInfo.hasNextPage is true"},
		{"items", "id", `{"total":5,` + items + `}{"total":5,"items":[{"id":5}]}`, "total is 5, and it has 3"},
		{"items", "id", `{"meta":{"pagination":{"total_pages":2}},` + items + `}`, "total_pages is 2, and it has 1"},
		{"items", "id", `{"errors":[{"message":"a shard is down"}],` + items + `}`, `errors is [{"message":"a shard is down"}]`},
		{"items", "id", `{"success":false,"message":"quota","items":[]}`, "success is false"},
		{"data.items", "id", `{"ok":false,"data":{"items":[],"page":1}}`, "ok is false"},
		{"items", "id", `{"items":[],"status":"error"}`, `status is "error"`},
		{"items", "id", `{"isLast":false,` + items + `}`, "isLast is false"},
		{"items", "id", `{"offset":"itr8/rec3",` + items + `}`, "offset leads to a next page"},
		{"items?", "id", `{"message":"Bad credentials"}`, `message is "Bad credentials"`},
		{"", "@field", `{"error":{"code":429}}`, `error is {"code":429}`},
		{"", "@single", `{"status":429,"error":"rate limited"}`, `error is "rate limited"`},
		{"", "@single", `{"data":null,"errors":["no"]}`, `errors is ["no"]`},

		{"items", "id", `{"next":"/2",` + items + `}{"next":null,"total":3,"items":[{"id":3}]}`, ""},
		{"items", "id", `{"error":null,"errors":[],"has_more":false,"next":"","count":2,` + items + `}`, ""},
		{"items", "id", `{"next":"2024-01-01T10:00:00Z","message":"Hello",` + items + `}`, ""},
		{"items", "id", `{"status":"fail","ok":false,"offset":"UTC+01:00","after":"2024-01-01",` + items + `}`, ""},
		{"items", "id", `{"status":"ok","success":true,"offset":0,"items":[]}`, ""},
		{"items", "id", `{"total":100,` + items + `}`, ""}, // the sum of n
		{"items", "id", `{"count":3,"others":[{},{},{}],` + items + `}`, ""},
		{"hosts[*].items", "id", `{"total":3,"hosts":[{"error":"hot","total":7,` + items + `}]}`, ""},
		{"", "id", `{"id":1,"error":"disk full","total":9,"next":"/2"}`, ""},
		{"", "@single", `{"status":"down","error":"disk full"}`, ""},
		{"", "@counter", `{"error":"disk full"}`, ""},
		{"", "@field", `{"error":{"n":3},"warning":{"n":4}}`, ""},
	} {
		s, o := newSite(t), ingest.Options{Records: c.records, IDs: []string{c.id}}
		if c.evidence != "" {
			s.refuses(c.evidence, o, c.reply)
			s.refuses("--force", o, c.reply)
			o.Force = true
		}
		s.store(o, c.reply)
		o.Force, o.Upsert = false, true
		if strings.Contains(c.evidence, "next") {
			s.store(o, c.reply)
		}
	}
}

func TestATableThatStopsInMidLineIsRefusedIfNoneEverDid(t *testing.T) {
	s := newSite(t)
	s.store(at(1, ingest.Options{}), "id,v\na,1000\nb,2000\n")
	s.refuses("stops in mid-line", at(2, ingest.Options{}), "id,v\na,1000\nb,20")
	s.holds("P:b", `{"id":"b","v":2000}`)
	s.store(at(3, ingest.Options{Force: true}), "id,v\na,1")
	s.store(at(4, ingest.Options{}), "id,v\na,2\n")
	s.store(at(5, ingest.Options{}), "id,v\na,3")
}
