// Package column stores a run of stream lines as a block of columns, and gives
// back the same bytes, or only some records and attributes of them:
//
//	block := new(column.Encoder).Encode(lines)
//	var batch column.Batch
//	err := batch.Decode(bytes.NewReader(block), column.Selection{Attr: isLoad})
//	for !batch.Done() {
//		event := batch.Next()
//	}
//
// Only the order of the times and keys spans a whole block. Everything else is grouped
// by record, and the records are grouped into stripes:
//
//	+--------+------+------+-------+----------------------+----------------------+
//	| prefix | head | keys | order | stripe 1             | stripe 2 …           |
//	|        |      |      |       | shapes col1 col2 …   | shapes col1 col2 …   |
//	+--------+------+------+-------+----------------------+----------------------+
//
// A line's shape is its op and the names of its attributes, in their order. So one
// attribute of one record costs the keys, the order, and two parts of one stripe.
// The prefix holds the checksum of the head, and the head those of the parts.
//
// docs/storage.md specifies every byte.
package column
