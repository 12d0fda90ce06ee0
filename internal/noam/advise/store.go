package advise

import (
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// stepBytes is charged for each step of an attribute's name. It is the
// punctuation that the step saves in the value, so that no partition wins
// merely by shedding braces and quotes.
const stepBytes = len(`{"":}`)

// A Store is the limits and costs by which partitions are compared. The limits
// and DynamoDB's units are the vendors' own; attributeBytes is an estimate.
type Store struct {
	name           string
	natural        string // the layout that the store's own users start from: eao or etf
	remark         string // on what rules can do there
	packingHarm    string // what stops working when top-level fields share an attribute
	attributeBytes int    // the overhead of writing or reading one attribute
	repeatsKey     bool   // each attribute is stored under the record's key
	nested         bool   // a record is stored as its value, whatever the partition

	// A store that charges for the whole record has units, in bytes.
	writeUnit, readUnit int

	recordLimit, attributeLimit int
}

var anyStore = Store{natural: etf, attributeBytes: 32}

var stores = []Store{
	{
		name: "redis", natural: etf, attributeBytes: 16,
		packingHarm: "HGET and HINCRBY cannot reach them there",
	},
	{
		name: "mongodb", natural: etf, attributeBytes: 16, nested: true, recordLimit: 16 << 20,
		remark:      "The default layout, nested, ignores rules and sets only the values that changed. This advice is for --layout flat.",
		packingHarm: "queries and indexes must name them there",
	},
	{
		name: "dynamodb", natural: etf, attributeBytes: 16, writeUnit: 1 << 10, readUnit: 4 << 10, recordLimit: 400 << 10,
		remark: "Rules cannot lower that bill; only smaller records can.",
	},
	{name: "cassandra", natural: etf, attributeBytes: 32, recordLimit: 16 << 20},
	{name: "hbase", natural: etf, attributeBytes: 24, repeatsKey: true, attributeLimit: 10 << 20},
	{
		name: "couchbase", natural: eao, attributeBytes: 16, nested: true, writeUnit: 1, readUnit: 1, recordLimit: 20 << 20,
		remark: "Its layout ignores rules: a record is always one document.",
	},
	{
		name: "oracle-nosql", natural: eao, attributeBytes: 64, repeatsKey: true,
		remark: "oracle-nosql:// ignores rules: a record is always one row. This advice is for noam-store script.",
	},
}

// StoreNames lists the stores that FindStore knows.
func StoreNames() (names []string) {
	for _, store := range stores {
		names = append(names, store.name)
	}
	return names
}

// FindStore returns the named store, or a neutral one for the empty name.
func FindStore(name string) (Store, error) {
	if name == "" {
		return anyStore, nil
	}
	for _, store := range stores {
		if strings.EqualFold(store.name, name) {
			return store, nil
		}
	}
	return Store{}, fault.Usage("there is no store %q; name one of %s", name, strings.Join(StoreNames(), ", "))
}

// overhead is what an attribute of the given record costs beside its name and value.
func (s Store) overhead(key string) int {
	if s.repeatsKey {
		return s.attributeBytes + len(key)
	}
	return s.attributeBytes
}

// weigh returns the cost of sending one attribute.
func (s Store) weigh(key string, attr sized) int {
	steps := 0
	for i := 0; i < len(attr.name); steps++ {
		_, end, err := stream.ScanStep(attr.name, i, i == 0)
		if err != nil {
			break
		}
		i = end
	}
	return s.overhead(key) + steps*stepBytes + len(attr.name) + attr.length
}

// charge returns the cost of an access that moves the given weight of
// attributes, in a record of the given size.
func charge(unit, weight, recordSize int) int {
	if unit == 0 {
		return weight
	}
	return (recordSize + unit - 1) / unit
}

func (s Store) describeCost() string {
	switch {
	case s.writeUnit > 1:
		return fmt.Sprintf("capacity units: one per %s of the whole record for a write, and per %s for a read", size(s.writeUnit), size(s.readUnit))
	case s.writeUnit == 1:
		return "the bytes of the whole record, for each write or read"
	case s.repeatsKey:
		return fmt.Sprintf("bytes, plus the key and %d for each attribute and %d for each step of its name", s.attributeBytes, stepBytes)
	}
	return fmt.Sprintf("bytes, plus %d for each attribute and %d for each step of its name", s.attributeBytes, stepBytes)
}

func (s Store) describeLimit() string {
	if s.attributeLimit > 0 {
		return size(s.attributeLimit) + " an attribute"
	}
	return size(s.recordLimit) + " a record"
}

// size words a number of bytes to three digits.
func size(bytes int) string {
	switch {
	case bytes < 1000:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 999<<10:
		return fmt.Sprintf("%.3g KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.3g MiB", float64(bytes)/(1<<20))
}
