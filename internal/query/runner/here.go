package runner

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// RunHere runs a pipeline on this machine, and splits it only if that pays.
// One that is not split still has its blocks decoded on the other cores.
func RunHere(ctx context.Context, pipeline plan.Pipeline, out Output, stderr io.Writer) error {
	pipeline = pipeline.Optimize()
	site, classes, engine := plan.Site{Dir: operator.DB(pipeline[0].Value("db"))}, pipeline[0].Values("class"), Local{}
	splits := []split{{plan.Best, engine.Parts()}}
	if view, err := db.Read(site.Dir); err == nil { // else tau reports it, or finds a cctools history there
		if err := checkShards([]member{{Survey: plan.SurveyShards(view, classes)}}); err != nil {
			return err
		}
		splits = worthwhileSplits(pipeline, view, classes, engine.Parts())
	}
	if engine.Parts() > 1 && pipeline.GainsBySplitting() {
		for _, s := range splits {
			// What keeps it from being split, the whole pipeline will report in its own words.
			p, err := Query{Pipeline: pipeline, Sites: []plan.Site{site}, Split: s.by, Parts: s.parts, Engine: engine}.Plan(ctx)
			if err == nil && len(p.Tasks) > 1 && p.Reduces() {
				return Run(ctx, engine, p, out, stderr)
			}
		}
	}
	return runWhole(ctx, pipeline, out, stderr)
}

type split struct {
	by    plan.Split
	parts int
}

// worthwhileSplits returns those that may beat one task, the best first. It goes by the largest of the wanted classes.
func worthwhileSplits(pipeline plan.Pipeline, view *db.View, wanted classglob.List, cores int) (splits []split) {
	const leastWork, busyLines = 256 << 10, 64
	largest, most := "", int64(leastWork)
	for _, class := range view.Classes() {
		if work := workOf(view.Class(class)); work > most && wanted.Has(class) {
			largest, most = class, work
		}
	}
	if largest == "" || !pipeline.GainsBySplitting() || pipeline[0].Has("key") {
		return nil
	}
	// Each task replays its first segment from the start.
	if view.Class(largest).Segments() >= 2*cores {
		splits = append(splits, split{plan.ByTime, cores})
	}
	// To deal a busy record's changes takes as long as to reduce them.
	lines, keys := view.Sample(largest)
	if pipeline[0].Has("where") || !pipeline[1:2].Traits()[0].Reduces || lines < busyLines*max(keys, 1) {
		by, parts := plan.ByKey, partsFor(pipeline, keys, cores)
		if limit := partsForPartners(pipeline, view, most); limit >= cores {
			by, parts = plan.Dealt, min(parts, limit/cores*cores)
		}
		splits = append(splits, split{by, parts})
	}
	return splits
}

// partsForPartners returns how many tasks can each take all partners of the joins, and add little to the work on the other records.
func partsForPartners(pipeline plan.Pipeline, view *db.View, work int64) int {
	const fraction = 4
	partners := int64(1)
	for _, class := range partnerClasses(pipeline[1 : 1+pipeline[1:].Apart(true)].Traits()) {
		if info := view.Class(class); info != nil {
			partners += workOf(info)
		}
	}
	return int(min(work/fraction/partners, math.MaxInt32))
}

// partsFor returns how many tasks should share the records, given the keys in a block. Where operators remember
// much about each record, more tasks than cores keep that in the cache. But each one has partial results of its own.
func partsFor(pipeline plan.Pipeline, keys, cores int) int {
	const keysPerPart, mostParts = 1024, 128
	for _, traits := range pipeline[1 : 1+pipeline[1:].Apart(true)].Traits() {
		if !traits.IsInstantaneous() {
			return cores * max(1, min(keys/keysPerPart, mostParts)/cores)
		}
	}
	return cores
}

// workOf returns about how many sealed bytes take as long to read as a class does.
func workOf(class *db.ClassInfo) (work int64) {
	const usualSegment, textPerSealed = 256 << 10, 16
	for _, file := range class.Sealed {
		work += cmp.Or(file.Size(), usualSegment)
	}
	if class.Open != nil {
		work += class.Open.Length / textPerSealed
	}
	return work
}
