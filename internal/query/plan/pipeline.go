// Package plan rewrites pipelines of the operators into others that give the
// same answer: faster ones, and ones that are split into tasks.
//
//	pipeline, err := plan.Parse("tau | sigma type=queue | nu")
//	fmt.Println(pipeline.Optimize()) // tau --where type=queue | nu
//
// All that it knows of an operator comes from that operator's traits. It starts
// no process; package runner does that.
package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/mu"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
)

// A Pipeline is commands joined by pipes. Its methods change nothing in place.
type Pipeline []operator.Call

// String spells the pipeline for a POSIX shell.
func (p Pipeline) String() string {
	calls := make([]string, len(p))
	for i, call := range p {
		calls[i] = call.String()
	}
	return strings.Join(calls, " | ")
}

// Check returns the first mistake in the calls after tau, so that it shows once
// and at once, and not from every task or after the last.
func (p Pipeline) Check() error {
	for _, call := range p[1:] {
		if _, err := describe(call); err != nil {
			return fmt.Errorf("%s: %w", call.Name, err)
		}
	}
	return nil
}

// DefinitionOf knows the operators of the catalog, and the one that only the planner adds.
func DefinitionOf(call operator.Call) operator.Definition {
	if call.Name == mu.ThroughDefinition.Name && call.Has("through") {
		return mu.ThroughDefinition
	}
	definition, _ := catalog.Find(call.Name)
	return definition
}

func describe(call operator.Call) (operator.Traits, error) {
	if definition := DefinitionOf(call); definition.New != nil {
		return definition.Describe(call)
	}
	return operator.Traits{}, nil
}

// traitsOf gives none for a call with a mistake in it, which is thus left where it is.
func traitsOf(call operator.Call) operator.Traits {
	traits, err := describe(call)
	if err != nil {
		return operator.Traits{}
	}
	return traits
}

// Optimize moves the selections and the projection that follow tau into it, so
// that what they drop never enters a pipe.
func (p Pipeline) Optimize() Pipeline {
	p = p.withSplittableSource()
	for len(p) > 1 {
		source, absorbed := tau.Absorb(p[0], traitsOf(p[1]))
		if !absorbed {
			break
		}
		p = append(Pipeline{source}, p[2:]...)
	}
	return slices.Clone(p)
}

// withSplittableSource takes --where and --attrs out of tau if they cannot be split as tau is, as when they read @time.
func (p Pipeline) withSplittableSource() Pipeline {
	inside := tau.Absorbed(p[0])
	if slices.ContainsFunc(inside, func(call operator.Call) bool { traits, err := describe(call); return err == nil && !traits.ByTime }) {
		return slices.Concat(Pipeline{p[0].Without("where").Without("attrs")}, inside, p[1:])
	}
	return p
}

// Traits returns those of each call.
func (p Pipeline) Traits() (traits []operator.Traits) {
	for _, call := range p {
		traits = append(traits, traitsOf(call))
	}
	return traits
}
