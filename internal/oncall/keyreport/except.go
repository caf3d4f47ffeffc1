package keyreport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/report"
)

// MirrorFor returns the mirror in which a stored object needs an exception for a key: the only one that refuses
// the key, or else the only one that is asked about it, or else the only one that the object is looked up in.
func (e *Explainer) MirrorFor(ctx context.Context, target oncall.Target, key string) (string, error) {
	explanation, err := e.Stored(ctx, target)
	if err != nil {
		return "", err
	}
	if unchecked := explanation.Coverage.NotChecked; len(unchecked) > 0 {
		return "", errors.New(unchecked[0].Reason)
	}
	var refusing, asked, all []string
	for _, lookup := range explanation.Objects[0].Lookups {
		if lookup.Mirror == "" {
			continue
		}
		// A mirror that can't read the key stays a candidate, or a mistyped key would go to another.
		all = append(all, lookup.Mirror)
		entry, err := pattern.Normalize(lookup.Match, key)
		if err != nil {
			continue
		}
		for _, own := range lookup.Keys {
			if !slices.Contains(pattern.Covering(lookup.Match, own.Key), entry) {
				continue
			}
			asked = append(asked, lookup.Mirror)
			if own.Outcome == Refused {
				refusing = append(refusing, lookup.Mirror)
			}
		}
	}
	for _, names := range [][]string{refusing, asked, all} {
		slices.Sort(names)
		names = slices.Compact(names)
		if len(names) == 1 {
			return names[0], nil
		}
		if len(names) > 1 {
			return "", fmt.Errorf("it could be any of %s: %s", report.Count(len(names), "mirror"), strings.Join(names, ", "))
		}
	}
	return "", fmt.Errorf("no lookup applies to %s", target)
}

// Keys returns the keys that lookups take from a stored object.
func (e *Explainer) Keys(ctx context.Context, target oncall.Target) (keys []string, err error) {
	explanation, err := e.Stored(ctx, target)
	if err != nil {
		return nil, err
	}
	for _, lookup := range explanation.Objects[0].Lookups {
		for _, key := range lookup.Keys {
			keys = append(keys, key.Key)
		}
	}
	return keys, nil
}
