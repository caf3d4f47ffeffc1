package oncall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Target is the object that an argument KIND/NAME names. It need not exist.
type Target struct {
	Resource        kinds.Resource
	Namespace, Name string
}

// String returns the object as people write it.
func (t Target) String() string {
	return report.Object{Kind: t.Resource.Kind, Namespace: t.Namespace, Name: t.Name}.String()
}

// ErrNoTarget marks an argument that isn't KIND/NAME, or whose kind the cluster doesn't serve.
var ErrNoTarget = errors.New("not an object")

// Resolve reads KIND/NAME as kubectl does. The namespace is dropped for a cluster-scoped kind.
func (c *Client) Resolve(argument, namespace string) (Target, error) {
	kind, name, _ := strings.Cut(argument, "/")
	if kind == "" || kind[0] == '.' || name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
		return Target{}, fmt.Errorf("%q is %w: write KIND/NAME, as in deployment/web", argument, ErrNoTarget)
	}
	resource, err := c.Resource(kind)
	if !resource.Namespaced {
		namespace = ""
	}
	return Target{resource, namespace, name}, err
}

// Resource finds a kind by any name that kubectl takes, such as deploy, Deployment or deployments.v1.apps.
func (c *Client) Resource(name string) (kinds.Resource, error) {
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(c.discovery), c.discovery, nil)
	withVersion, withoutVersion := schema.ParseResourceArg(strings.ToLower(name))
	kind, err := mapper.KindFor(withoutVersion.WithVersion(""))
	if err != nil && withVersion != nil {
		kind, err = mapper.KindFor(*withVersion)
	}
	if meta.IsNoMatchError(err) {
		return kinds.Resource{}, fmt.Errorf("the cluster serves no kind %q, so that is %w", name, ErrNoTarget)
	} else if err != nil {
		return kinds.Resource{}, fmt.Errorf("finding the kind %q: %w", name, err)
	}
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return kinds.Resource{}, err
	}
	return kinds.Resource{
		Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Plural: mapping.Resource.Resource,
		Namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace,
	}, nil
}

// Caveats returns the reasons why an exception for the object may not do what its author expects.
func (c *Client) Caveats(ctx context.Context, target Target) []string {
	object, err := c.objects.Resource(target.Resource.GVR()).Namespace(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return []string{target.String() + " doesn't exist, so the exception is for its creation; check the name and -n"}
	case err != nil:
		return []string{"couldn't check that " + target.String() + " exists: " + err.Error()}
	}
	if owner := metav1.GetControllerOf(object); owner != nil {
		return []string{fmt.Sprintf("%s belongs to %s %s, and the exception covers neither that nor a replacement with another name", target, owner.Kind, owner.Name)}
	}
	return nil
}

// KindNames returns the resources that can be created and listed, as kubectl completes them.
func (c *Client) KindNames() (names []string) {
	lists, _ := c.discovery.ServerPreferredResources() // The groups that did answer are still worth offering.
	for _, served := range lists {
		version, _ := schema.ParseGroupVersion(served.GroupVersion)
		for _, resource := range served.APIResources {
			if slices.Contains(resource.Verbs, "create") && slices.Contains(resource.Verbs, "list") {
				names = append(names, version.WithResource(resource.Name).GroupResource().String())
			}
		}
	}
	slices.Sort(names)
	return names
}

// ObjectNames returns the names of a resource's objects. The namespace counts only for a namespaced kind.
func (c *Client) ObjectNames(ctx context.Context, resource kinds.Resource, namespace string) (names []string, err error) {
	if !resource.Namespaced {
		namespace = ""
	}
	objects, err := c.objects.Resource(resource.GVR()).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, object := range objects.Items {
		names = append(names, object.GetName())
	}
	return names, nil
}
