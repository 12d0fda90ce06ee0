package asyncwriter

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
)

func TestAllIsWrittenInOrderThoughTheCallerReusesItsMemory(t *testing.T) {
	var got, want bytes.Buffer
	w, random, data := NewWriter(&got), rand.NewChaCha8([32]byte{}), make([]byte, 3*chunkSize)
	for size := 0; size < len(data); size += 7919 {
		_, _ = random.Read(data[:size]) // it cannot fail
		want.Write(data[:size])
		if n, err := w.Write(data[:size]); n != size || err != nil {
			t.Fatal(n, err)
		}
	}
	if err := w.Close(); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Fatalf("%d of %d bytes: %v", got.Len(), want.Len(), err)
	}
}

func TestAFailureStopsTheCaller(t *testing.T) {
	reader, out := io.Pipe()
	_ = reader.Close() // it cannot fail
	w := NewWriter(out)
	if _, err := w.Write(make([]byte, 2*chunks*chunkSize)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Write: %v", err)
	}
	if err := w.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Close: %v", err)
	}
}
