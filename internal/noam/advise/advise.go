// Package advise recommends partition rules from a history:
//
//	advisor := advise.New(store, reads, warn)
//	defer advisor.Close()
//	err := stream.Copy(advisor, history)
//	advice, err := advisor.Advise()
//
// A first pass sums up how each place in a class's records changes, and rules
// are derived from that by estimate. A second pass replays the history under
// those rules and the basic strategies, and the advice is the store's natural
// layout unless another is clearly cheaper. Of a class with too many records for
// memory, both passes see only a sample.
package advise

import (
	"cmp"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// An Advisor is a Sink that studies a history.
type Advisor struct {
	store Store
	reads []Read
	warn  fault.Warn

	classes map[string]*Class
	census  *census
	history spool.Spool
	spooler *stream.Writer

	readShapes []shape         // beside reads: one read of every record
	matched    map[string]bool // the paths of reads that some record has
}

// A Class is what the history shows of one class.
type Class struct {
	Name string
	// Records counts a key again each time that it comes back.
	Records, Updates int
	// OneIn is above 1 if all figures are of a sample, with about one in so many of AllRecords.
	OneIn, AllRecords int
	// Trials go from the simplest partition to the finest.
	Trials []*Trial
	Best   *Trial

	reads    float64 // of all its records
	reason   string  // for Best, where the costs do not speak for themselves
	shape    shape
	largest  int // value, in bytes
	keyBytes int
	known    record.Names
}

// New returns an Advisor, which must be closed.
func New(store Store, reads []Read, warn fault.Warn) *Advisor {
	a := &Advisor{
		store: store, reads: reads, warn: warn,
		classes: map[string]*Class{}, readShapes: make([]shape, len(reads)), matched: map[string]bool{},
	}
	a.census, a.spooler = newCensus(), stream.NewWriter(&a.history)
	return a
}

// Close frees the copy of the history.
func (a *Advisor) Close() { a.history.Close() }

func (a *Advisor) Write(e *stream.Event) error {
	a.census.count(e)
	return a.spooler.Write(e)
}

// replay gives a sink the history of the records that are studied.
func (a *Advisor) replay(sink stream.Sink) error {
	return stream.Copy(a.census.sample(sink), stream.NewReader(a.history.Reader()))
}

func (a *Advisor) classOf(key string) *Class {
	name, _ := stream.SplitKey(key)
	if a.classes[name] == nil {
		a.classes[name] = &Class{Name: name, OneIn: a.census.classes[name].oneIn, AllRecords: a.census.classes[name].records}
	}
	return a.classes[name]
}

func (a *Advisor) studyWrite(v *version, changes []change) error {
	class := a.classOf(v.key)
	if v.isNew {
		class.Records, class.keyBytes = class.Records+1, class.keyBytes+len(v.key)
	} else {
		class.Updates++
	}
	class.largest = max(class.largest, v.size)
	class.shape.writeRecord(v, changes)
	return nil
}

func (a *Advisor) studyReads(key string, last []byte, _ bool) {
	class := a.classOf(key)
	if len(a.reads) > 0 {
		for _, field := range record.Fields(last) {
			if field.Name != "" {
				class.known.Learn(record.Under(class.Name, field.Name), field.Value)
			}
		}
	}
	for i, read := range a.reads {
		if read.class != class.Name {
			continue
		}
		if paths := read.pathsIn(last); paths != nil {
			a.readShapes[i].read(spot{}, last, paths)
		}
		for _, pattern := range read.patterns {
			if text := classPath(read.class, pattern); !a.matched[text] {
				_, a.matched[text] = lastMatch(last, pattern)
			}
		}
	}
}

// Advise is called once, after the history's end.
func (a *Advisor) Advise() (*Advice, error) {
	a.census.choose()
	studied := newVersions(a.studyWrite, a.studyReads)
	if err := a.replay(studied); err != nil {
		return nil, err
	}
	a.warnOfUnmatchedReads()
	advice := &Advice{store: a.store, weighedReads: len(a.reads) > 0}
	for _, name := range slices.Sorted(maps.Keys(a.classes)) {
		advice.Classes = append(advice.Classes, a.classes[name])
		advice.Hints = append(advice.Hints, a.classes[name].collectionHints(cmp.Or(a.store.recordLimit, stream.MaxLine), a.classes)...)
	}
	advice.Hints = append(advice.Hints, referenceHints(a.classes, studied.current, a.census.isLive)...)
	for _, class := range advice.Classes {
		if err := a.prepareTrials(class); err != nil {
			return nil, err
		}
	}
	if err := a.replay(newVersions(a.replayWrite, a.replayLast)); err != nil {
		return nil, err
	}
	for _, class := range advice.Classes {
		class.Best, class.reason = class.choose(a.store)
	}
	return advice, nil
}

func (a *Advisor) warnOfUnmatchedReads() {
	for _, read := range a.reads {
		for _, pattern := range read.patterns {
			if text := classPath(read.class, pattern); !a.matched[text] && len(a.classes) > 0 {
				a.matched[text] = true
				hint := fault.Suggest(read.class, slices.Collect(maps.Keys(a.classes)))
				among := ""
				if class := a.classes[read.class]; class != nil {
					if hint = class.known.Suggest(&record.Selector{Text: text}); class.OneIn > 1 {
						among = " in the sample"
					}
				}
				a.warn.Printf("no record%s has %s, so reading it costs nothing%s", among, text, hint)
			}
		}
	}
}

func (a *Advisor) prepareTrials(class *Class) error {
	for i, read := range a.reads {
		if read.class == class.Name && read.times > 0 {
			class.shape.absorb(spot{}, &a.readShapes[i], read.times/float64(class.AllRecords))
			class.reads += read.times * a.readShapes[i].whole.accesses / float64(class.Records)
		}
	}
	overhead := float64(a.store.attributeBytes)
	if a.store.repeatsKey {
		overhead += float64(class.keyBytes) / float64(class.Records)
	}
	every := "/" + class.Name + "/*"
	derived := derive(class, a.store.natural, overhead)
	for _, candidate := range []struct {
		name  string
		rules []string
	}{{eao, []string{every}}, {etf, []string{every + "/*"}}, {"derived", derived}, {"EAV", []string{every + "//*!"}}} {
		if candidate.name == "derived" && len(derived) == 1 {
			continue // it is EAO or ETF
		}
		rules, err := partition.Parse(candidate.rules...)
		if err != nil {
			return err
		}
		class.Trials = append(class.Trials, &Trial{Name: candidate.name, Rules: rules, store: a.store, stored: map[string]*storedRecord{}})
	}
	return nil
}

func (a *Advisor) replayWrite(v *version, changes []change) error {
	for _, trial := range a.classOf(v.key).Trials {
		if err := trial.write(v, changes); err != nil {
			return err
		}
	}
	return nil
}

func (a *Advisor) replayLast(key string, last []byte, deleted bool) {
	class := a.classOf(key)
	for _, read := range a.reads {
		if read.class != class.Name {
			continue
		}
		if paths := read.pathsIn(last); paths != nil {
			for _, trial := range class.Trials {
				trial.read(key, paths, read.times/float64(class.AllRecords))
			}
		}
	}
	for _, trial := range class.Trials {
		trial.Attributes += float64(len(trial.stored[key].attrs())) / float64(class.Records)
		if deleted {
			trial.delete(key)
		}
	}
}
