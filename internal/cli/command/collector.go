package command

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
)

// paceCollector collects garbage sooner while the heap is large and mostly text. Go lets
// garbage grow as large as the live heap, which doubles the cost of a huge record or class.
// Text holds no pointers, so collecting it more often takes little time. A very large heap
// is paced by the share of it that has pointers. A user who sets GOGC keeps that pace.
//
// The first collection waits for a heap of 16 MB, so that a short command has none.
func paceCollector() {
	const firstPercent = 400
	keepWithinAddressLimit()
	if os.Getenv("GOGC") == "" {
		afterCollection(&pacer{usual: debug.SetGCPercent(firstPercent), current: firstPercent})
	}
}

// keepWithinAddressLimit has the collector work harder before ulimit -v is reached, which the runtime would not notice.
func keepWithinAddressLimit() {
	const reserve = 128 << 20 // for threads, and since the heap grows in steps of 64 MB
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil || limit.Cur > 1<<46 || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	var pages int64
	sizes, _ := os.ReadFile("/proc/self/statm") // where there is none, nothing is taken to be in use
	_, _ = fmt.Sscan(string(sizes), &pages)
	if room := int64(limit.Cur) - pages*int64(os.Getpagesize()) - reserve; room > 0 {
		debug.SetMemoryLimit(room)
	}
}

// isHasty is set by CollectSeldom.
var isHasty atomic.Bool

// CollectSeldom lets a heap of moderate size grow further between collections. It is for a query, which wants time more than memory.
func CollectSeldom() { isHasty.Store(true) }

type pacer struct{ usual, current int }

func afterCollection(p *pacer) {
	runtime.AddCleanup(new(*int), func(p *pacer) {
		p.adjust()
		afterCollection(p)
	}, p)
}

func (p *pacer) adjust() {
	const smallHeap, largeHeap, leastGarbage, eagerPercent = 16 << 20, 128 << 20, 32 << 20, 10
	const hastyPercent = 400
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	if percent := int(samples[2].Value.Uint64()); percent != p.current { // the command has chosen a pace of its own
		p.usual, p.current = percent, percent
	}
	live, percent := samples[0].Value.Uint64(), p.usual
	switch withPointers := int(100 * samples[1].Value.Uint64() / max(live, 1)); {
	case isHasty.Load() && live <= largeHeap:
		percent = max(percent, min(hastyPercent, int(100*2*largeHeap/max(live, 1))))
	case live > smallHeap && withPointers < eagerPercent:
		percent = max(eagerPercent, min(percent, int(100*leastGarbage/live)))
	case live > largeHeap:
		percent = max(eagerPercent, percent*withPointers/100)
	}
	if percent != p.current {
		debug.SetGCPercent(percent)
		p.current = percent
	}
}
