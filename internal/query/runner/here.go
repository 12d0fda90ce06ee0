package runner

import (
	"cmp"
	"context"
	"io"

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
	splits := []plan.Split{plan.Best}
	if view, err := db.Read(site.Dir); err == nil { // else tau reports it, or finds a cctools history there
		if err := checkShards([]member{{Survey: plan.SurveyShards(view, classes)}}); err != nil {
			return err
		}
		splits = worthwhileSplits(pipeline, view, classes, engine.Parts())
	}
	if engine.Parts() > 1 && pipeline.GainsBySplitting() {
		for _, split := range splits {
			// What keeps it from being split, the whole pipeline will report in its own words.
			p, err := Query{Pipeline: pipeline, Sites: []plan.Site{site}, Split: split, Parts: engine.Parts(), Engine: engine}.Plan(ctx)
			if err == nil && len(p.Tasks) > 1 && p.Reduces() {
				return Run(ctx, engine, p, out, stderr)
			}
		}
	}
	return runWhole(ctx, pipeline, out, stderr)
}

// worthwhileSplits returns those that may beat one task, the best first. It goes by the largest of the wanted classes.
func worthwhileSplits(pipeline plan.Pipeline, view *db.View, wanted classglob.List, parts int) (splits []plan.Split) {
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
	if view.Class(largest).Segments() >= 2*parts {
		splits = append(splits, plan.ByTime)
	}
	// Each task decodes every block. That is most of the work if the records are busy, and go straight to a reducer.
	if pipeline[0].Has("where") || !pipeline[1:2].Traits()[0].Reduces || view.LinesPerKey(largest) < busyLines {
		splits = append(splits, plan.ByKey)
	}
	return splits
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
