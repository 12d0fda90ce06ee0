package command

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector collects garbage sooner while the heap is mostly long text. Go
// lets garbage grow as large as the live heap, which doubles the cost of a huge
// record. Text holds no pointers, so collecting it more often takes little time.
// Any other heap keeps its pace, and so does a user who sets GOGC.
//
// The first collection waits for a heap of 16 MB, so that a short command has none.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		afterCollection(&pacer{usual: debug.SetGCPercent(firstPercent), altered: true})
	}
}

const firstPercent, eagerPercent = 400, 10

type pacer struct {
	altered bool
	usual   int // the percentage to go back to
}

func afterCollection(p *pacer) {
	runtime.AddCleanup(new(*int), func(p *pacer) {
		p.adjust()
		afterCollection(p)
	}, p)
}

func (p *pacer) adjust() {
	const smallHeap = 16 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, withPointers := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	eager := live > smallHeap && 100*withPointers < eagerPercent*live
	if p.altered {
		// A command may have chosen a pace of its own meanwhile.
		if chosen := debug.SetGCPercent(p.usual); chosen != firstPercent && chosen != eagerPercent {
			debug.SetGCPercent(chosen)
		}
	}
	if p.altered = eager; eager {
		p.usual = debug.SetGCPercent(eagerPercent)
	}
}
