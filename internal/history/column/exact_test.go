package column

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// lookalikes returns numbers that a cache or a narrow integer could confuse: at the given scale they are
// a multiple of 2⁸, 2¹⁶, 2³² or 2⁶⁴ apart, or are one number with more or fewer zeros at its end.
func lookalikes(random *rand.Rand, scale, groups int) (texts []string) {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	add := func(n *big.Int) {
		long := new(big.Rat).SetFrac(n, unit).FloatString(scale)
		texts = append(texts, long, strings.TrimSuffix(strings.TrimRight(long, "0"), "."))
	}
	for range groups {
		apart := new(big.Int).Lsh(big.NewInt(1), []uint{8, 16, 32, 32, 32, 64}[random.IntN(6)])
		// A whole number just past the multiple has a short text, as has what remains of it. Caches keep only those.
		far := new(big.Int).Mul(apart, big.NewInt(int64(random.IntN(5)-2)))
		whole := new(big.Int).Div(far, unit)
		whole.Add(whole, big.NewInt(int64(random.IntN(3)))).Mul(whole, unit)
		add(whole)
		add(far.Sub(whole, far))
	}
	return texts
}

// lookalikeEvents are enough different ones, now and then, to fill every cache of numbers, names and keys.
func lookalikeEvents(random *rand.Rand) (events []*stream.Event) {
	groups, lines := 1+random.IntN(4), 5+random.IntN(200)
	if random.IntN(40) == 0 {
		groups, lines = 1500, 6000
	}
	texts := lookalikes(random, 1+random.IntN(9), groups)
	switch random.IntN(4) {
	case 0:
		texts = append(texts, lookalikes(random, 1+random.IntN(18), groups)...)
	case 1:
		texts = append(texts, awkwardValues[random.IntN(len(awkwardValues))])
	}
	now := stream.Time(random.Int64N(1<<33)) * stream.Second
	for range lines {
		now += []stream.Time{0, 1, stream.Second, 100 * stream.Second, 1 << 32}[random.IntN(5)]
		e := &stream.Event{Time: now, Op: stream.Update, Key: fmt.Sprint("s:", random.IntN(groups))}
		for _, name := range []string{"v", fmt.Sprint("fourteen_chars", random.IntN(groups)), fmt.Sprint("w", random.IntN(groups))}[:1+random.IntN(3)] {
			e.Set = append(e.Set, stream.Attr{Name: name, Value: []byte(texts[random.IntN(len(texts))])})
		}
		events = append(events, e)
	}
	return events
}

// usedBuffer is empty, and has room for size bytes that are not zero.
func usedBuffer(size int) []byte { return bytes.Repeat([]byte{'7'}, size)[:0:size] }

func TestLookalikeValuesComeBackWhateverTheBuffersHeld(t *testing.T) {
	var encoder Encoder
	var used Batch
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		want := spell(t, lookalikeEvents(random))
		block := encoder.Encode(want)
		if EncodingOf(block) != Columns {
			t.Fatalf("seed %d: the block fell back to plain lines, so its columns read back wrong", seed)
		}
		cramped := &Batch{text: usedBuffer(random.IntN(64))}
		cramped.formatted = usedBuffer(random.IntN(600))
		for _, batch := range []*Batch{{}, cramped, &used} {
			for _, asText := range []bool{true, false} {
				streamtest.Must(t, batch.Decode(bytes.NewReader(block), Selection{AsText: asText}))
				got := usedBuffer(random.IntN(300))
				for !batch.Done() {
					got = batch.AppendLines(got, stream.MaxTime)
				}
				if !bytes.Equal(got, want) {
					t.Fatalf("seed %d, as text %v: got:\n%.3000s\nwant:\n%.3000s", seed, asText, got, want)
				}
			}
		}
	}
}
