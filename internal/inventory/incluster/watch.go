package incluster

import (
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Watch is the changes to a source since its last List.
type Watch struct {
	source  *Source
	body    io.Closer
	decoder *decoder
}

// Watch starts to follow the objects where the last List left them. The caller must close it.
func (s *Source) Watch(ctx context.Context) (*Watch, error) {
	if s.version == "" {
		return nil, pollerr.New(pollerr.Incomplete, errors.New("the API server gave no version of the list to watch from"))
	}
	body, err := s.request().Param("watch", "true").Param("resourceVersion", s.version).Stream(ctx)
	if err != nil {
		return nil, s.failure("watch", err)
	}
	return &Watch{source: s, body: body, decoder: newDecoder(body)}, nil
}

// Next waits for a change. An object is gone if it was deleted, or no longer matches the selector.
func (w *Watch) Next() (object inventory.Object, gone bool, err error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	w.decoder.renewLimit()
	if err := json.UnmarshalDecode(w.decoder.Decoder, &event); err != nil {
		return object, false, err
	}
	if event.Type == watch.Error {
		return object, false, errors.New("the API server ended the watch")
	}
	object, err = w.source.object(event.Object)
	return object, event.Type == watch.Deleted, err
}

// Close ends the watch.
func (w *Watch) Close() { _ = w.body.Close() }
