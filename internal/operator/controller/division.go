package controller

import (
	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// division is a list's entries as the content of its shards. It takes seconds to make for a long list. Only reconciles
// use its shards.
type division struct {
	param.Content
	// previous is the layout that it was asked to keep.
	previous, layout param.Layout
	shards           []param.Shard
	digests          []string
	// isLong says that no one object can hold the entries. The shards are then the checkpoint's parts.
	isLong bool
	// err says why no shards can hold the entries.
	err error
}

// divider makes a division. Tests have one that spreads a few entries over several shards.
type divider func(content param.Content, previous param.Layout) *division

func newDivision(content param.Content, previous param.Layout) *division {
	content.Kind, content.Match = content.Kind.OrDefault(), content.Match.OrDefault()
	d := &division{Content: content, previous: previous, isLong: !mirror.FitsOneObject(content.Kind, content.Match, content.Entries)}
	d.layout, d.shards, d.err = content.Divide(previous)
	for _, shard := range d.shards {
		d.digests = append(d.digests, param.Digest(shard.Data))
	}
	return d
}

// unlessKnown divides a list, unless one of the known divisions suits. Those may be nil.
func (divide divider) unlessKnown(content param.Content, previous param.Layout, known ...*division) *division {
	for _, d := range known {
		if d != nil && (d.layout == previous || d.previous == previous) &&
			d.Kind == content.Kind && d.Match == content.Match.OrDefault() && mirror.Equal(d.Entries, content.Entries) {
			same := *d
			same.Entries = content.Entries // So that the other copy can be freed, and the next comparison is quick.
			return &same
		}
	}
	return divide(content, previous)
}

// divideDecision works out the shards of the decision's list. If that has outgrown them, it changes the decision.
func (p *plan) divideDecision(divide divider) {
	previous := p.previousLayout()
	p.division = divide.unlessKnown(p.content(), previous, p.memo.division, p.polls.division, p.memo.unfit)
	p.memo.unfit = nil
	if p.division.err != nil && p.input.Stored != nil && !mirror.Equal(p.division.Entries, p.input.Stored.Entries) {
		p.memo.unfit = p.division
		p.decision = mirror.DecideUnfit(p.input, p.division.Entries, p.division.err)
		p.division = divide.unlessKnown(p.content(), previous, p.memo.division)
	}
	p.memo.division = p.division
}

// content returns what the shards are to hold: the whole confirmed list, even in a freeze. An orphan's Allowlist or
// Denylist may hold a withdrawal that the checkpoint lacks, so there they follow that.
func (p *plan) content() param.Content {
	if checkpoint := p.decision.Checkpoint; checkpoint != nil && (p.mirror != nil || len(checkpoint.Parts) > 0) {
		return param.Content{Kind: p.kind, Match: checkpoint.Match, Entries: checkpoint.Entries}
	}
	if p.decision.List == nil {
		return param.Content{Kind: p.kind, Entries: v1alpha1.Entries{}}
	}
	return param.Content{Kind: p.kind, Match: p.decision.List.Match, Entries: p.decision.List.Entries}
}

// previousLayout returns the layout that is in force. Keeping it lets a change rewrite only the shards that it touches.
func (p *plan) previousLayout() (layout param.Layout) {
	for _, shard := range p.shards {
		place, _, valid := param.PlaceOf(shard)
		if valid && p.isPart(shard) {
			return place
		}
	}
	if set, err := param.WholeSet(p.settledShards()); err == nil {
		layout, _, _ = param.PlaceOf(set[0])
	}
	return layout
}
