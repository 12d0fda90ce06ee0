package client

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// Choose returns the classes that are named, and those of the store that match a pattern.
func (c *Client) Choose(ctx context.Context, chosen classglob.List) ([]string, error) {
	if !slices.ContainsFunc(chosen, classglob.IsPattern) {
		return chosen, nil
	}
	listed, ok := c.Store.(store.Listed)
	if !ok {
		return nil, fault.Usage("only Redis, MongoDB and DynamoDB list their classes for a pattern to match; give --class once for each")
	}
	var stored []string
	err := c.Retry(ctx, func() (err error) {
		stored, err = listed.Classes(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	// What --map has renamed goes by its class alone.
	renamed := slices.Collect(maps.Values(c.Names))
	stored = slices.DeleteFunc(stored, func(name string) bool { return slices.Contains(renamed, name) })
	classes := chosen.Among(slices.Concat(stored, chosen.Names(), slices.Collect(maps.Keys(c.Names))))
	for _, name := range classes {
		if !stream.ValidClass(name) {
			return nil, fmt.Errorf("%.100q matches --class, but no class can have that name; give it one with --map CLASS=%[1]s", name)
		}
	}
	return classes, chosen.Check(classes)
}
