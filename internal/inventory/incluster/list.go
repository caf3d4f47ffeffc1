// Package incluster lists and watches the objects of a source inside the cluster, for the controller.
//
// Only a list confirms anything. It names no resourceVersion, so the API server must answer with what etcd
// holds at that moment, or fail. A watch only says when to list again: one that is broken or silent can
// delay a change until the next poll, and can never renew a lease.
package incluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/fetch"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const pageSize = "500"

// Source is one mirror's objects. It is not safe for concurrent use.
type Source struct {
	client rest.Interface
	spec   *v1alpha1.KubernetesSource

	// resource is the kind's name in URLs, and version the resourceVersion of the last List, or "" if that got no list.
	resource, version string
}

// New returns a source. The client must have no path of its own, as a discovery client's has none.
func New(client rest.Interface, spec *v1alpha1.KubernetesSource) *Source {
	return &Source{client: client, spec: spec}
}

// List implements inventory.Objects.
func (s *Source) List(ctx context.Context, visit func(inventory.Object) error) error {
	s.version = ""
	if err := s.discover(ctx); err != nil {
		return err
	}
	for token := ""; ; {
		request := s.request().Param("limit", pageSize)
		if token != "" {
			request.Param("continue", token)
		}
		body, err := request.Stream(ctx)
		if err != nil {
			return s.failure("list", err)
		}
		list, err := s.readPage(newDecoder(body), visit)
		_ = body.Close() // All that counts has been read.
		s.version, token = list.ResourceVersion, list.Continue
		if err != nil || token == "" {
			return err
		}
	}
}

// discover asks anew for each poll, since a CRD can come and go.
func (s *Source) discover(ctx context.Context) error {
	var served metav1.APIResourceList
	if err := s.client.Get().AbsPath(s.prefix()).Do(ctx).Into(&served); err != nil && !apierrors.IsNotFound(err) {
		return unanswered(err)
	}
	for _, resource := range served.APIResources {
		if resource.Kind == s.spec.Kind && !strings.Contains(resource.Name, "/") && slices.Contains(resource.Verbs, "list") {
			s.resource = resource.Name
			return inventory.CheckScope(s.spec, resource.Namespaced)
		}
	}
	return inventory.NotServed(s.spec)
}

func (s *Source) prefix() string {
	if strings.Contains(s.spec.APIVersion, "/") {
		return path.Join("/apis", s.spec.APIVersion)
	}
	return path.Join("/api", s.spec.APIVersion)
}

func (s *Source) request() *rest.Request {
	request := s.client.Get().AbsPath(s.prefix()).NamespaceIfScoped(s.spec.Namespace, s.spec.Namespace != "").Resource(s.resource).
		SetHeader("Accept", "application/json")
	if s.spec.LabelSelector != nil {
		selector, _ := metav1.LabelSelectorAsSelector(s.spec.LabelSelector) // The Reader has checked it.
		request.Param("labelSelector", selector.String())
	}
	if s.spec.Name != "" {
		request.Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, s.spec.Name).String())
	}
	return request
}

// readPage passes on each object as it arrives, so that a page of large ones is never in memory whole.
func (s *Source) readPage(d *decoder, visit func(inventory.Object) error) (metav1.ListMeta, error) {
	var visitErr error
	var list struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    items           `json:"items"`
	}
	list.Items.visit = func(item jsontext.Value) error {
		d.renewLimit()
		object, err := s.object(item)
		if err == nil && visitErr == nil { // The rest is still read, since the version to watch from may come last.
			visitErr = visit(object)
		}
		return err
	}
	err := json.UnmarshalDecode(d.Decoder, &list)
	if visitErr == nil && (err != nil || !list.Items.found) {
		return metav1.ListMeta{}, pollerr.New(pollerr.Incomplete, errors.New("the API server's list broke off, or is not a list of objects"))
	}
	return list.Metadata, visitErr
}

// items visits the elements of a JSON array, in place of keeping them.
type items struct {
	visit func(jsontext.Value) error
	found bool
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (i *items) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	start, err := d.ReadToken()
	i.found = start.Kind() == '[' || start.Kind() == 'n'
	if err != nil || start.Kind() != '[' {
		return err
	}
	for d.PeekKind() != ']' {
		item, err := d.ReadValue()
		if err == nil {
			err = i.visit(item)
		}
		if err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}

// object adds apiVersion and kind, which the items of a built-in kind's list lack.
func (s *Source) object(text jsontext.Value) (inventory.Object, error) {
	var head struct {
		Kind     string `json:"kind"`
		Metadata struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(text, &head); err != nil {
		return inventory.Object{}, err
	}
	if head.Kind == "" {
		text = fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s`, s.spec.APIVersion, s.spec.Kind, text[1:])
	}
	return inventory.Object{Namespace: head.Metadata.Namespace, Name: head.Metadata.Name, JSON: text}, nil
}

// decoder reads a stream of any length, in which no one object may be larger than a page of an inventory.
type decoder struct {
	*jsontext.Decoder
	input io.LimitedReader
}

func newDecoder(stream io.Reader) *decoder {
	d := &decoder{input: io.LimitedReader{R: stream, N: fetch.MaxPageBytes}}
	d.Decoder = jsontext.NewDecoder(&d.input)
	return d
}

func (d *decoder) renewLimit() { d.input.N = fetch.MaxPageBytes }
