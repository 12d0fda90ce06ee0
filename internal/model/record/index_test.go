package record_test

import (
	"runtime"
	"strconv"
	"testing"
	"weak"

	"github.com/deltapipe/deltapipe/internal/model/record"
)

func TestAnIndexKeepsFewDeletedStates(t *testing.T) {
	type state [64]byte
	index := &record.Index[*state]{}
	var states []weak.Pointer[state]
	for i := range 10_000 {
		key, s := "job:"+strconv.Itoa(i), &state{}
		index.Put(key, s)
		if *index.Get(key) != s {
			t.Fatalf("%s has another's state", key)
		}
		index.Delete(key)
		states = append(states, weak.Make(s))
	}
	runtime.GC()
	kept := 0
	for _, s := range states {
		if s.Value() != nil {
			kept++
		}
	}
	if kept > 300 {
		t.Errorf("%d deleted states are still in memory", kept)
	}
	runtime.KeepAlive(index)
}
