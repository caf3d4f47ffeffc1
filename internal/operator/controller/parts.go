package controller

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// A long list doesn't fit in its checkpoint, so its entries lie in parts: immutable ConfigMaps that are named for
// their content. New parts are written first, then the checkpoint that names them, and then old ones are deleted.
// So the checkpoint still changes at one instant, and a change writes only the parts that it touches.
const (
	// A list is divided into as many parts as it takes for their JSON to average at most partBytes.
	partBytes = 256 << 10
	// A packed list of up to inlineBytes stays in the checkpoint itself. The limit is low because each renewal of the
	// lease writes the whole checkpoint again.
	inlineBytes = 4 << 10
	// maxPartBytes bounds what a part may unpack to.
	maxPartBytes = 16 << 20
	partKey      = "entries.json.gz"
)

var partName = regexp.MustCompile(`^(.+)\.checkpoint\.[0-9a-f]{32}$`)

func nameOfPart(mirror string, content []byte) string {
	digest := sha256.Sum256(content)
	return mirror + ".checkpoint." + hex.EncodeToString(digest[:16])
}

// jsonSize is about the length of entries as JSON.
func jsonSize(entries v1alpha1.Entries) (size int) {
	for key, attributes := range entries {
		size += len(key) + len(attributes.Raw) + len(`"":,`)
	}
	return size
}

// contentOf returns a part's JSON, or nil if the part is nil or its content doesn't match the digest in its name.
func contentOf(mirror string, part *corev1.ConfigMap) []byte {
	if part == nil {
		return nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(part.BinaryData[partKey]))
	if err != nil {
		return nil
	}
	if content, err := io.ReadAll(io.LimitReader(reader, maxPartBytes)); err == nil && nameOfPart(mirror, content) == part.Name {
		return content
	}
	return nil
}

// errNotLoaded says that a plan needs live reads.
var errNotLoaded = errors.New("the checkpoint's parts are not loaded")

// loadParts gives the plan's checkpoint its entries. They stay nil if a part is lost, and the checkpoint is then
// recovered like one that was deleted.
func (r *reconciler) loadParts(ctx context.Context, p *plan, live bool) error {
	if p.checkpoint == nil || len(p.checkpoint.Spec.Parts) == 0 || !r.mayPack() {
		return nil
	}
	names := p.checkpoint.Spec.Parts
	if !live && !slices.Equal(names, p.memo.parts) {
		return errNotLoaded // The cache may only be behind, and loading takes seconds.
	}
	for _, name := range names {
		if p.parts[name] == nil && live {
			part, err := get[corev1.ConfigMap](ctx, r.live, client.ObjectKey{Namespace: r.namespace, Name: name})
			if err != nil {
				return fmt.Errorf("reading the checkpoint's parts: %w", err)
			}
			if part != nil {
				p.parts[name] = part
			}
		}
	}
	if !slices.Equal(names, p.memo.parts) {
		entries := p.joinParts(names)
		if entries == nil {
			return nil
		}
		p.memo.parts, p.memo.partEntries = names, r.pollers.interner.intern(p.name, entries)
	}
	whole := *p.checkpoint
	whole.Spec.Entries = p.memo.partEntries
	p.checkpoint = &whole
	return nil
}

func (p *plan) joinParts(names []string) v1alpha1.Entries {
	entries := v1alpha1.Entries{}
	for _, name := range names {
		var part map[string]json.RawMessage
		if json.Unmarshal(contentOf(p.name, p.parts[name]), &part) != nil {
			return nil
		}
		shared := map[string][]byte{}
		for key, attributes := range part {
			if shared[string(attributes)] == nil {
				shared[string(attributes)] = attributes
			}
			entries[key] = runtime.RawExtension{Raw: shared[string(attributes)]}
		}
	}
	return entries
}

// partsUpToDate reports whether the cluster has the parts that the stored checkpoint names, and no others.
func (p *plan) partsUpToDate() bool {
	var names []string
	if p.checkpoint != nil && p.mayPack {
		names = p.checkpoint.Spec.Parts
	}
	return p.keepsUnusedCheckpoint || p.hasParts(names) && len(p.parts) == len(slices.Compact(slices.Sorted(slices.Values(names))))
}

func (p *plan) hasParts(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return p.parts[name] == nil })
}

// writeParts stores the entries of a long list, and returns the names of its parts. A short list has none.
func (r *reconciler) writeParts(ctx context.Context, p *plan, entries v1alpha1.Entries) (names []string, err error) {
	hadParts := p.checkpoint != nil && len(p.checkpoint.Spec.Parts) > 0
	switch {
	case !p.mayPack || !hadParts && !p.isPacked():
		return nil, nil
	case len(p.memo.parts) > 0 && mirror.Equal(entries, p.memo.partEntries) && p.hasParts(p.memo.parts):
		return p.memo.parts, nil
	}
	size, count := jsonSize(entries), 1
	for count*partBytes < size {
		count *= 2
	}
	if size <= inlineBytes || count == 1 && !p.isPacked() {
		return nil, nil
	}
	keysOf := make([][]string, count)
	for key := range entries {
		i := int(crc32.ChecksumIEEE([]byte(key))>>8) % count
		keysOf[i] = append(keysOf[i], key)
	}
	for _, keys := range keysOf {
		part := make(map[string]json.RawMessage, len(keys))
		for _, key := range keys {
			part[key] = entries[key].Raw
		}
		name, err := r.writePart(ctx, p, part)
		if err != nil {
			return nil, fmt.Errorf("a part: %w", err)
		}
		names = append(names, name)
	}
	return names, nil
}

func (r *reconciler) writePart(ctx context.Context, p *plan, entries map[string]json.RawMessage) (name string, err error) {
	content, err := json.Marshal(entries)
	name = nameOfPart(p.name, content)
	if err != nil || contentOf(p.name, p.parts[name]) != nil {
		return name, err
	}
	if damaged := p.parts[name]; damaged != nil {
		if err := r.discard(ctx, damaged); err != nil {
			return "", err
		}
	}
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err = writer.Write(content)
	if err = errors.Join(err, writer.Close()); err != nil {
		return "", err
	}
	part := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: name},
		BinaryData: map[string][]byte{partKey: zipped.Bytes()}, Immutable: new(true),
	}
	markManaged(&part.ObjectMeta)
	return name, client.IgnoreAlreadyExists(r.client.Create(ctx, part))
}

// removePartsBut deletes the parts that the stored checkpoint doesn't name.
func (r *reconciler) removePartsBut(ctx context.Context, p *plan, names []string) (err error) {
	for _, name := range slices.Sorted(maps.Keys(p.parts)) {
		if !slices.Contains(names, name) {
			err = errors.Join(err, r.discard(ctx, p.parts[name]))
		}
	}
	return err
}
