// Package encoding stores the lists that a block of columns is made of: bytes,
// integers, and JSON values whose numbers keep their digits.
//
//	data := encoding.AppendIntegers(nil, []int64{300, 600, 900})
//	r := encoding.Reader{Rest: data}
//	list := r.Integers(nil, limit, &scratch.Plane)
//	err := r.Err
//
// It knows nothing of lines, records or times. docs/storage.md specifies every byte.
package encoding
