// Package oncall says what state a cluster's mirrors are in and what to do about it, and makes the changes that
// an incident calls for: a poll, an approval, an override or an exception. It writes nothing but mirrors, and is
// handed the means to publish a change when no controller does.
package oncall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	authentication "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/suggest"
)

// Client reads and edits the mirrors of one cluster.
type Client struct {
	objects        dynamic.Interface
	metadata       metadata.Interface
	discovery      discovery.CachedDiscoveryInterface
	authentication *authentication.AuthenticationV1Client
	clock          *serverclock.Clock
	// operatorNamespace holds the controller's Lease and the lists' heads and shards.
	operatorNamespace string
}

// NewClient returns a client for a cluster. It makes no request.
func NewClient(config *rest.Config, operatorNamespace string) (*Client, error) {
	c := &Client{clock: &serverclock.Clock{}, operatorNamespace: operatorNamespace}
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	config.Wrap(c.clock.Wrap)
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	objects, objectsErr := dynamic.NewForConfigAndClient(config, shared)
	partial, metadataErr := metadata.NewForConfigAndClient(config, shared)
	served, discoveryErr := discovery.NewDiscoveryClientForConfigAndClient(config, shared)
	reviews, reviewsErr := authentication.NewForConfigAndClient(config, shared)
	if err := errors.Join(objectsErr, metadataErr, discoveryErr, reviewsErr); err != nil {
		return nil, err
	}
	c.objects, c.metadata, c.discovery, c.authentication = objects, partial, memory.NewMemCacheClient(served), reviews
	return c, nil
}

// Now returns the time on the API server, which is what leases and exceptions end by. It is the local time
// until the first request.
func (c *Client) Now() time.Time { return c.clock.Now() }

// User asks the API server who is calling. A kubeconfig can't tell: its names are only labels.
func (c *Client) User(ctx context.Context) (user.Info, error) {
	review, err := c.authentication.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("asking the API server who you are: %w", err)
	}
	info := review.Status.UserInfo
	if info.Username == "" {
		return nil, errors.New("the API server didn't say who you are")
	}
	who := &user.DefaultInfo{Name: info.Username, UID: info.UID, Groups: info.Groups, Extra: map[string][]string{}}
	for key, values := range info.Extra {
		who.Extra[key] = values
	}
	return who, nil
}

// Mirrors returns every mirror, sorted by name.
func (c *Client) Mirrors(ctx context.Context) ([]*v1alpha1.InventoryMirror, error) {
	mirrors, err := getAll[v1alpha1.InventoryMirror](ctx, c, kinds.Mirrors)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("this cluster doesn't serve InventoryMirrors; is vapmirror installed in it?")
	}
	return mirrors, err
}

// Mirror returns one mirror.
func (c *Client) Mirror(ctx context.Context, name string) (*v1alpha1.InventoryMirror, error) {
	m, err := get[v1alpha1.InventoryMirror](ctx, c, kinds.Mirrors, "", name)
	if !apierrors.IsNotFound(err) {
		return m, err
	}
	all, err := c.Mirrors(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return nil, noSuchMirror(name, all)
}

func noSuchMirror(name string, all []*v1alpha1.InventoryMirror) error {
	if meant := suggest.Misspelling(name, Names(all)); meant != "" {
		return fmt.Errorf("there is no mirror %q; did you mean %s?", name, meant)
	}
	return fmt.Errorf("there is no mirror %q", name)
}

// Names returns the mirrors' names, sorted.
func Names(mirrors []*v1alpha1.InventoryMirror) (names []string) {
	for _, m := range mirrors {
		names = append(names, m.Name)
	}
	slices.Sort(names)
	return names
}

func get[T any](ctx context.Context, c *Client, resource kinds.Resource, namespace, name string) (*T, error) {
	object, err := c.objects.Resource(resource.GVR()).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return typed[T](object.Object)
}

func getAll[T any](ctx context.Context, c *Client, resource kinds.Resource) ([]*T, error) {
	objects, err := c.objects.Resource(resource.GVR()).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	all := make([]*T, len(objects.Items))
	for i, object := range objects.Items {
		if all[i], err = typed[T](object.Object); err != nil {
			return nil, fmt.Errorf("reading %s %s: %w", resource.Kind, object.GetName(), err)
		}
	}
	return all, nil
}

func typed[T any](content map[string]any) (*T, error) {
	object := new(T)
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(content, object)
}
