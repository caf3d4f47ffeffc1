package cluster

import (
	"bytes"
	"context"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/vapmirror/vapmirror/internal/util/panics"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// page is the server's answer to one request of a listing.
type page struct {
	// next is the token with which to ask for the next page, or "" on the last.
	next    string
	objects func() ([]runtime.Object, error)
	err     error
}

// startPage sends a request for objects of a kind, and returns at once.
func (l *Live) startPage(ctx context.Context, request *rest.Request, kind schema.GroupVersionKind) <-chan page {
	answer := make(chan page, 1)
	go func() {
		var p page
		p.err = panics.Try(func() (err error) {
			p, err = l.fetchPage(ctx, request, kind)
			return err
		})
		answer <- p
	}()
	return answer
}

func (l *Live) fetchPage(ctx context.Context, request *rest.Request, kind schema.GroupVersionKind) (page, error) {
	result := l.send(ctx, request, listOf(kind))
	if body, err := result.Raw(); err == nil {
		if p, ok := splitPage(body, kind); ok {
			return p, nil
		}
	}
	list, err := decodeResult(result, listOf(kind), &unstructured.UnstructuredList{})
	if err != nil {
		return page{}, err
	}
	next, err := meta.NewAccessor().Continue(list)
	return page{next: next, objects: func() ([]runtime.Object, error) { return meta.ExtractList(list) }}, err
}

func listOf(kind schema.GroupVersionKind) schema.GroupVersionKind {
	return kind.GroupVersion().WithKind(kind.Kind + "List")
}

// message is an object of a built-in kind, which Kubernetes' generated code decodes from protobuf.
type message interface {
	runtime.Object
	Unmarshal(data []byte) error
}

// The numbers of the fields of runtime.Unknown, which wraps every answer in protobuf, and of those of every List.
const (
	typeField, contentField, contentTypeField protowire.Number = 1, 2, 4
	metadataField, itemsField                 protowire.Number = 1, 2
)

// splitPage finds a page's token and items in protobuf, without decoding the items. The next page can then be asked for
// at once, and the items be decoded on all cores. It returns false for anything but the List of that built-in kind.
func splitPage(body []byte, kind schema.GroupVersionKind) (page, bool) {
	empty, _ := scheme.Scheme.New(kind)
	_, isMessage := empty.(message)
	body, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00"))
	wrapper := fieldsOf(body, contentTypeField)
	if !isMessage || !isProtobuf || len(wrapper[typeField]) != 1 || len(wrapper[contentField]) != 1 {
		return page{}, false
	}
	var named runtime.TypeMeta
	var metadata metav1.ListMeta
	list := fieldsOf(wrapper[contentField][0], itemsField)
	if named.Unmarshal(wrapper[typeField][0]) != nil || named.GroupVersionKind() != listOf(kind) ||
		len(list[metadataField]) != 1 || metadata.Unmarshal(list[metadataField][0]) != nil {
		return page{}, false
	}
	return page{next: metadata.Continue, objects: func() ([]runtime.Object, error) {
		return parallel.Try(list[itemsField], func(item []byte) (runtime.Object, error) {
			object, err := scheme.Scheme.New(kind)
			if err != nil {
				return nil, err
			}
			return object, object.(message).Unmarshal(item) //nolint:forcetypeassert // The kind was tried above.
		})
	}}, true
}

// fieldsOf returns the values of a message's fields. It returns nil unless all are strings or messages, and have one of
// the numbers up to last.
func fieldsOf(data []byte, last protowire.Number) map[protowire.Number][][]byte {
	fields := map[protowire.Number][][]byte{}
	for len(data) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(data)
		if tagSize < 0 || kind != protowire.BytesType || number > last {
			return nil
		}
		value, size := protowire.ConsumeBytes(data[tagSize:])
		if size < 0 {
			return nil
		}
		fields[number], data = append(fields[number], value), data[tagSize+size:]
	}
	return fields
}
