package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/memo"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// Live is a State read from an API server. It needs only the verbs get and list.
type Live struct {
	about  About
	client rest.Interface
	limits Limits
	// slots limits concurrent requests. A request keeps its slot while it waits to be retried after a 429.
	slots      chan struct{}
	namespaces memo.Map[slice.Slice, []string]
}

// Limits bound the load that is put on an API server.
type Limits struct {
	// Requests is the largest number of concurrent requests.
	Requests int
	// Retries is how often one request is repeated, each time after the wait that the server asks for.
	Retries  int
	PageSize int
}

// DefaultLimits have client-go's retries and kubectl's page size.
var DefaultLimits = Limits{Requests: 4, Retries: 10, PageSize: pageSize}

// Connect asks a server for its version and its kinds.
func Connect(ctx context.Context, config *rest.Config, limits Limits) (*Live, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The limits and the server's own 429s set the pace.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	clock := &serverclock.Clock{}
	config.WrapTransport = transport.Wrappers(config.WrapTransport, clock.Wrap)

	// Left to build its own HTTP client, discovery would add a time limit that no flag can change.
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	client, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	live := &Live{about: About{Origin: OriginCluster}, limits: limits, slots: make(chan struct{}, limits.Requests)}
	if err := live.discover(ctx, client); err != nil {
		return nil, fmt.Errorf("asking the cluster at %s: %w", config.Host, err)
	}
	live.about.Time = clock.Now().UTC().Truncate(time.Second)

	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	live.client, err = rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	return live, err
}

// About implements State.
func (l *Live) About() About { return l.about }

// List implements State.
func (l *Live) List(ctx context.Context, resource kinds.Resource, namespace string, visit func([]runtime.Object) error) error {
	return l.list(ctx, resource, namespace, "", visit)
}

func (l *Live) list(ctx context.Context, resource kinds.Resource, namespace, labelSelector string, visit func([]runtime.Object) error) error {
	if len(rest.IsValidPathSegmentName(namespace)) > 0 {
		return nil // No namespace has such a name.
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // It ends the request for a page that is no longer wanted.
	ask := func(token string) <-chan page {
		request := l.request(resource, namespace).Param("limit", strconv.Itoa(l.limits.PageSize))
		if labelSelector != "" {
			request.Param("labelSelector", labelSelector)
		}
		if token != "" {
			request.Param("continue", token)
		}
		return l.startPage(ctx, request, resource.GVK())
	}
	for token, answer := "", ask(""); ; {
		p := <-answer
		if next := continueAfterExpiry(p.err); next != "" && next != token {
			token, answer = next, ask(next) // The new token resumes after the last key that was read, so nothing is lost or seen twice.
			continue
		}
		if p.err != nil {
			return l.checkNotFound(resource, p.err)
		}
		token = p.next
		if token != "" {
			answer = ask(token) // The server works on the next page while this one is decoded.
		}
		objects, err := p.objects()
		if err != nil {
			return err
		}
		for _, object := range objects {
			object.GetObjectKind().SetGroupVersionKind(resource.GVK())
		}
		if err := visit(objects); err != nil || token == "" {
			return err
		}
	}
}

// ListSlice implements State. The server can't select by a set of namespaces, so each is listed by itself.
func (l *Live) ListSlice(ctx context.Context, resource kinds.Resource, own slice.Slice, visit func([]runtime.Object) error) error {
	if own.IsWhole() || !resource.Namespaced {
		if !own.Has("") {
			return nil
		}
		return l.List(ctx, resource, "", visit)
	}
	namespaces, err := l.namespaces.Get(own, func() ([]string, error) { return l.namespacesOf(ctx, own) })
	if err != nil {
		return fmt.Errorf("finding the shard's namespaces: %w", err)
	}
	var oneAtATime sync.Mutex
	_, err = parallel.TryWith(l.limits.Requests, namespaces, func(namespace string) (struct{}, error) {
		return struct{}{}, l.List(ctx, resource, namespace, func(page []runtime.Object) error {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			return visit(page)
		})
	})
	return err
}

func (l *Live) namespacesOf(ctx context.Context, own slice.Slice) (names []string, err error) {
	err = l.List(ctx, kinds.Namespaces, "", func(page []runtime.Object) error {
		for _, namespace := range page {
			if name, err := meta.NewAccessor().Name(namespace); err != nil {
				return err
			} else if own.Has(name) {
				names = append(names, name)
			}
		}
		return nil
	})
	return names, err
}

func continueAfterExpiry(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
		return status.ErrStatus.Continue
	}
	return ""
}

// Get implements State.
func (l *Live) Get(ctx context.Context, resource kinds.Resource, namespace, name string) (runtime.Object, error) {
	if name == "" || len(rest.IsValidPathSegmentName(name))+len(rest.IsValidPathSegmentName(namespace)) > 0 {
		return nil, apierrors.NewNotFound(resource.GVR().GroupResource(), name)
	}
	object, err := decodeResult(l.send(ctx, l.request(resource, namespace).Name(name), resource.GVK()), resource.GVK(), &unstructured.Unstructured{})
	if err != nil {
		return nil, l.checkNotFound(resource, err)
	}
	object.GetObjectKind().SetGroupVersionKind(resource.GVK())
	return object, nil
}

// checkNotFound returns err, unless it is a 404 that can't be trusted to mean that an object is absent: the server
// serves the resource, yet the answer names no object. Such an answer comes from a proxy, or from a server that isn't
// ready, and is turned into an ordinary error.
func (l *Live) checkNotFound(resource kinds.Resource, err error) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || !slices.ContainsFunc(l.about.Served, func(r kinds.Resource) bool { return r.GVR() == resource.GVR() }) {
		return err
	}
	if details := status.ErrStatus.Details; details != nil && details.Name != "" && !apierrors.IsUnexpectedServerError(err) {
		return err
	}
	return fmt.Errorf("the server lists %s among its resources, but answered 404 for them", resource)
}

func (l *Live) request(resource kinds.Resource, namespace string) *rest.Request {
	prefix := []string{"apis", resource.Group, resource.Version}
	if resource.Group == "" {
		prefix = []string{"api", resource.Version}
	}
	return l.client.Get().AbsPath(prefix...).NamespaceIfScoped(namespace, resource.Namespaced && namespace != "").Resource(resource.Plural)
}

// send asks for protobuf where the kind has a Go type, which decodes several times faster than JSON.
func (l *Live) send(ctx context.Context, request *rest.Request, gvk schema.GroupVersionKind) rest.Result {
	l.slots <- struct{}{}
	defer func() { <-l.slots }()
	accept := runtime.ContentTypeJSON
	if scheme.Scheme.Recognizes(gvk) {
		accept = runtime.ContentTypeProtobuf + ", " + accept
	}
	return request.MaxRetries(l.limits.Retries).SetHeader("Accept", accept).Do(ctx)
}

// decodeResult returns an answer in its kind's Go type or, if there is none, in untyped.
func decodeResult(result rest.Result, gvk schema.GroupVersionKind, untyped runtime.Unstructured) (runtime.Object, error) {
	if typed, err := scheme.Scheme.New(gvk); err == nil {
		return typed, result.Into(typed)
	}
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	return untyped, runtime.DecodeInto(unstructured.UnstructuredJSONScheme, body, untyped)
}
