package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// Settings are the flags of noam-ingest that a class remembers: for each flag's name, its values as they were typed.
type Settings map[string][]string

// The flags that a class remembers.
const (
	IgnoreSetting  = "ignore"
	MaxDropSetting = "max-drop"
	StaleSetting   = "stale"
)

// SettingNames lists them.
var SettingNames = []string{IgnoreSetting, MaxDropSetting, StaleSetting}

// Value returns the value of a flag that takes one, or "".
func (s Settings) Value(name string) string {
	if len(s[name]) == 0 {
		return ""
	}
	return s[name][0]
}

// Stale returns the class's --stale, as ParseStale reads it.
func (s Settings) Stale() stream.Time {
	limit, _ := ParseStale(s.Value(StaleSetting)) // it was checked when it was given
	return limit
}

// ParseStale reads how long a poll's values hold: stream.MaxTime for never, and 0 if that is to be worked out from the polls.
func ParseStale(text string) (stream.Time, error) {
	switch text {
	case "", "auto":
		return 0, nil
	case "never":
		return stream.MaxTime, nil
	}
	d, err := clock.ParseDuration(text)
	if err != nil {
		return 0, fault.Usage("--stale takes a duration such as 2h, never or auto, and not %q", text)
	}
	return d.Add(0, 1, time.UTC), nil
}

// With returns s overridden by newer settings. Ignored paths add up, so that no run lets a secret in by naming another.
func (s Settings) With(newer Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, newer)
	ignored := slices.Concat(s[IgnoreSetting], newer[IgnoreSetting])
	slices.Sort(ignored)
	merged[IgnoreSetting] = slices.Compact(ignored)
	return merged.Without(nil)
}

// Without returns s less some values. A flag that has no values in forgotten loses them all.
func (s Settings) Without(forgotten Settings) (kept Settings) {
	for name, values := range s {
		if gone, named := forgotten[name]; named {
			values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return len(gone) == 0 || slices.Contains(gone, v) })
		}
		if len(values) == 0 {
			continue
		}
		if kept == nil {
			kept = Settings{}
		}
		kept[name] = values
	}
	return kept
}
