package controller

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// Earlier releases published a long list in shards that bindings name one by one, and kept its checkpoint's entries in
// parts of their own. Neither is written any more. This file reads them, and ends the shards' leases.

const (
	oldPartKey = "entries.json.gz"
	// maxOldPartBytes bounds what a part may unpack to.
	maxOldPartBytes = 16 << 20
)

var oldPartName = regexp.MustCompile(`^(.+)\.checkpoint\.[0-9a-f]{32}$`)

// mirrorOfOld returns the mirror whose old shard or part has that name, or "".
func mirrorOfOld(name string) string {
	if shard, isShard := packed.ParseName(name); isShard {
		return shard.Mirror
	}
	if part := oldPartName.FindStringSubmatch(name); part != nil {
		return part[1]
	}
	return ""
}

// joinOldParts returns nil if a part is damaged, or doesn't match the digest in its name.
func joinOldParts(mirror string, parts []*corev1.ConfigMap) v1alpha1.Entries {
	entries := v1alpha1.Entries{}
	for _, part := range parts {
		reader, err := gzip.NewReader(bytes.NewReader(part.BinaryData[oldPartKey]))
		if err != nil {
			return nil
		}
		content, err := io.ReadAll(io.LimitReader(reader, maxOldPartBytes))
		var own map[string]json.RawMessage
		if err != nil || part.Name != fmt.Sprintf("%s.checkpoint.%.16x", mirror, sha256.Sum256(content)) || json.Unmarshal(content, &own) != nil {
			return nil
		}
		shared := map[string][]byte{}
		for key, attributes := range own {
			if shared[string(attributes)] == nil {
				shared[string(attributes)] = attributes
			}
			entries[key] = runtime.RawExtension{Raw: shared[string(attributes)]}
		}
	}
	return entries
}

// oldLists returns the list that the old shards of each shape hold, if they are of the plan's kind.
func (p *plan) oldLists() (lists []*list.Spec) {
	byShape := map[packed.Shape][]*corev1.ConfigMap{}
	for _, shard := range p.oldShards {
		if ref, _ := packed.ParseName(shard.Name); ref.Shape.Kind == p.kind {
			byShape[ref.Shape] = append(byShape[ref.Shape], shard)
		}
	}
	for shape, shards := range byShape {
		joined, err := packed.Join(shards)
		if joined != nil && (err != nil || len(shards) < shape.Shards) {
			joined = partial(joined)
		}
		if joined != nil {
			lists = append(lists, joined)
		}
	}
	return lists
}

// stateOfOldShards returns what the old shard with the longest lease says of its list, or nil.
func (p *plan) stateOfOldShards() (state *list.Spec) {
	for _, shard := range p.oldShards {
		ref, _ := packed.ParseName(shard.Name)
		header, err := packed.Header(shard)
		if err == nil && ref.Shape.Kind == p.kind && (state == nil || header.ValidUntil.After(state.ValidUntil.Time)) {
			state = header
		}
	}
	return state
}

// oldLeaseEnd returns when the first of the old shards' leases ends, or zero if there is no such shard.
func (p *plan) oldLeaseEnd() (first time.Time) {
	for _, shard := range p.oldShards {
		if header, err := packed.Header(shard); err == nil && (first.IsZero() || header.ValidUntil.Time.Before(first)) {
			first = header.ValidUntil.Time
		}
	}
	return first
}

// planOldShards finds the old shards whose own lease has ended, and that don't say so yet.
func (p *plan) planOldShards() {
	for _, shard := range p.oldShards {
		header, err := packed.Header(shard)
		if err != nil || header.Narrowed {
			continue
		}
		p.wakeAt(header.ValidUntil.Time)
		if !p.now.Before(header.ValidUntil.Time) {
			p.endedShards = append(p.endedShards, shard)
		}
	}
}

func (p *plan) narrowOldShards(ctx context.Context, w *writer) (err error) {
	for _, shard := range p.endedShards {
		narrowed := shard.DeepCopy()
		metav1.SetMetaDataAnnotation(&narrowed.ObjectMeta, v1alpha1.NarrowedAnnotation, "true")
		if shardErr := w.update(ctx, narrowed); shardErr != nil {
			err = firstFailure(err, fmt.Errorf("narrowing the shard %s: %w", shard.Name, shardErr))
		}
	}
	return err
}
