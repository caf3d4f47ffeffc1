package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unique"

	"github.com/vapmirror/vapmirror/internal/input/manifest/quick"
)

var errPulled = errors.New(`these are Helm's "Pulled:" and "Digest:" lines, not a manifest; drop them with sed '/^Pulled: /d; /^Digest: /d', or run helm pull first`)

// head holds the JSON of the fields that identify an object of any kind.
type head struct {
	APIVersion, Kind, Metadata, Items json.RawMessage
}

// readHead stops once it has an object's type and metadata, and so skips most of it. It can't miss a
// List's items: the JSON has sorted keys, so "items" comes before "kind" and "metadata".
func readHead(data []byte) (h head, isMap bool) {
	isMap = quick.Members(data, func(key, value []byte) bool {
		switch string(key) {
		case "apiVersion":
			h.APIVersion = value
		case "items":
			h.Items = value
		case "kind":
			h.Kind = value
		case "metadata":
			h.Metadata = value
		}
		return h.APIVersion == nil || h.Kind == nil || h.Metadata == nil
	})
	return h, isMap || string(data) == "null"
}

// identify sets the document's type and name from its JSON, or else its Err. It returns the items of a List.
func (d *Document) identify(data []byte) json.RawMessage {
	h, isMap := readHead(data)
	if !isMap {
		d.Err, d.notManifest = errors.New("not a Kubernetes object: the document is not a map"), true
		return nil
	}
	// A name of the wrong type is left for the kind's decoder to refuse, in the server's words.
	quick.Members(h.Metadata, func(key, value []byte) bool {
		switch string(key) {
		case "name":
			d.Name = quick.String(value)
		case "namespace":
			d.Namespace = quick.String(value)
		}
		return true
	})
	// Most documents of a large file have the same apiVersion, kind and namespace, so those strings are shared.
	d.APIVersion = unique.Make(quick.String(h.APIVersion)).Value()
	d.Kind = unique.Make(quick.String(h.Kind)).Value()
	d.Namespace = unique.Make(d.Namespace).Value()

	switch {
	case d.APIVersion == "" && d.Kind == "" && bytes.Contains(data, []byte(`"Pulled":`)):
		d.Err, d.notManifest = errPulled, true
	case d.APIVersion == "" && d.Kind == "":
		d.Err, d.notManifest = errors.New("apiVersion not set, kind not set"), true
	case d.APIVersion == "":
		d.Err, d.notManifest = errors.New("apiVersion not set"), h.Metadata == nil && h.Items == nil
	case d.Kind == "":
		d.Err, d.notManifest = errors.New("kind not set"), h.Metadata == nil && h.Items == nil
	default:
		d.notManifest = strings.HasPrefix(d.APIVersion, "kustomize.config.k8s.io/")
		return h.Items
	}
	return nil
}

// flatten returns the document itself or, as kubectl does for anything with items, the items. depth counts the Lists
// that enclose the document.
func (p *parser) flatten(d *Document, data []byte, depth int) (documents []*Document, err error) {
	var items []json.RawMessage
	list := d.identify(data)
	switch {
	case list == nil:
	case depth >= maxListDepth:
		d.Err, list = errListTooDeep, nil
	case json.Unmarshal(list, &items) != nil:
		d.Err, list = errors.New("items is not a list"), nil
	}
	if list == nil {
		d.json, err = appendBytes(p.spool, data)
		return []*Document{d}, err
	}
	if tooManyDocuments(int(p.flattened.Add(int64(len(items)))), p.size) {
		return nil, errTooManyDocuments
	}
	p.sawList.Store(true)
	repeated := byItem(d.RepeatedKeys)
	for i, item := range items {
		prefix := fmt.Sprintf("items[%d].", i)
		child := &Document{File: d.File, chunk: d.chunk, pathInChunk: d.pathInChunk + prefix, RepeatedKeys: repeated[prefix]}
		own, err := p.flatten(child, d.withItemType(item), depth+1)
		if err != nil {
			return nil, err
		}
		documents = append(documents, own...)
	}
	return documents, nil
}

// withItemType adds apiVersion and kind to an item of a list such as PodList, where the server leaves them out.
func (d *Document) withItemType(item []byte) []byte {
	var fields map[string]json.RawMessage
	if d.Kind == "List" || json.Unmarshal(item, &fields) != nil || fields == nil || fields["kind"] != nil || fields["apiVersion"] != nil {
		return item
	}
	// Strings and parsed JSON always marshal.
	fields["apiVersion"], _ = json.Marshal(d.APIVersion)
	fields["kind"], _ = json.Marshal(strings.TrimSuffix(d.Kind, "List"))
	typed, _ := json.Marshal(fields)
	return typed
}
