package statefile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"
)

// sumsBucket holds each table's checksum, under the table's name.
var sumsBucket = []byte("@sums")

// longKey is the length from which a key is too long for bbolt to index well.
// Such a row is filed under the key's start and hash, and its value begins with
// the key's length and the key.
const longKey = 1024

// A table is a bucket with a checksum. That is the sum of the rows' hashes, so
// an edit updates it without reading the other rows.
type table struct {
	name       []byte
	rows, sums *bolt.Bucket // rows is nil until the first edit
	sum        uint64
}

func openTable(tx *bolt.Tx, name string) *table {
	t := &table{name: []byte(name), rows: tx.Bucket([]byte(name)), sums: tx.Bucket(sumsBucket)}
	if sum := t.sums.Get(t.name); sum != nil {
		t.sum = binary.BigEndian.Uint64(sum)
	}
	return t
}

func (t *table) saveSum() error { return t.sums.Put(t.name, binary.BigEndian.AppendUint64(nil, t.sum)) }

func hashRow(key, value []byte) uint64 {
	return (xxhash.Sum64(key) | 1) * xxhash.Sum64(value)
}

func (t *table) each(visit func(key, value []byte) error) error {
	var sum uint64
	if t.rows != nil {
		var last []byte
		cursor := t.rows.Cursor()
		for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
			if bytes.Compare(last, key) >= 0 {
				return errors.New("its keys are out of order")
			}
			last, sum = key, sum+hashRow(key, value)
			if len(key) == longKey {
				end := 4 + binary.BigEndian.Uint32(value)
				key, value = value[4:end], value[end:]
			}
			if err := visit(key, value); err != nil {
				return err
			}
		}
	}
	if sum != t.sum {
		return errors.New("its checksum is wrong")
	}
	return nil
}

func (t *table) set(key, value []byte) error {
	if len(key) >= longKey {
		if value != nil {
			value = slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(key))), key, value)
		}
		hash := sha256.Sum256(key)
		key = slices.Concat(key[:longKey-len(hash)], hash[:])
	}
	if old := t.rows.Get(key); old != nil {
		t.sum -= hashRow(key, old)
	}
	if value == nil {
		return t.rows.Delete(key)
	}
	t.sum += hashRow(key, value)
	return t.rows.Put(key, value)
}
