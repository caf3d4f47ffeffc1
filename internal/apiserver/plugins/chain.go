// Package plugins runs those of the API server's default admission plugins that can work from state.
package plugins

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Request is what a chain needs to know of the request that it serves.
type Request struct {
	View     *cache.View
	Resource kinds.Resource
	// Refuse is told of each refusal. The chain then goes on, to find the others.
	Refuse func(plugin string, err error)
	// AssumeMissing assumes that a ServiceAccount or a class such as a PriorityClass exists, if the state is incomplete
	// and lacks it.
	AssumeMissing bool
	// EmptyQuota judges as if nothing of a quota were used.
	EmptyQuota bool
}

// Chain is one set of plugins. Their listers read through the view of the one request that holds it.
type Chain struct {
	request     Request
	plugins     []plugin
	quotas      quota.Registry
	assumptions []report.Finding
}

type plugin struct {
	name string
	admission.Interface
}

// Admit runs the mutating plugins.
func (c *Chain) Admit(ctx context.Context, attributes admission.Attributes, interfaces admission.ObjectInterfaces) {
	c.each(attributes, func(p plugin) error {
		mutator, ok := p.Interface.(admission.MutationInterface)
		if !ok {
			return nil
		}
		return mutator.Admit(ctx, attributes, interfaces)
	})
}

// Validate runs the validating plugins that come before the policies.
func (c *Chain) Validate(ctx context.Context, attributes admission.Attributes, interfaces admission.ObjectInterfaces) {
	c.each(attributes, func(p plugin) error {
		validator, ok := p.Interface.(admission.ValidationInterface)
		if !ok {
			return nil
		}
		return validator.Validate(ctx, attributes, interfaces)
	})
}

func (c *Chain) each(attributes admission.Attributes, run func(plugin) error) {
	// The plugins would wait for a missing namespace to appear, and then each report it.
	if name := attributes.GetNamespace(); c.request.Resource.Namespaced && c.Get(kinds.Namespaces, "", name) == nil {
		c.request.Refuse(lifecycle.PluginName, apierrors.NewNotFound(corev1.Resource("namespaces"), name))
		return
	}
	for _, p := range c.plugins {
		if !p.Handles(attributes.GetOperation()) {
			continue
		}
		if err := run(p); err != nil {
			c.request.Refuse(p.name, err)
		}
	}
}

// Get implements cache.Reader.
func (c *Chain) Get(resource kinds.Resource, namespace, name string) cache.Object {
	object := c.request.View.Get(resource, namespace, name)
	// After a failed read the request is undecided anyway, and a plugin would wait for the object to appear.
	if object == nil && (c.request.AssumeMissing && !c.request.View.Cache.Complete() || len(c.request.View.Faults()) > 0) {
		return c.assume(resource, namespace, name)
	}
	return object
}

// List implements cache.Reader.
func (c *Chain) List(resource kinds.Resource, namespace string) []cache.Object {
	return c.request.View.List(resource, namespace)
}

// assumable are the kinds that may be assumed to exist, each with the field that refers to one.
var assumable = map[kinds.Resource]string{
	kinds.ServiceAccounts: "spec.serviceAccountName",
	kinds.PriorityClasses: "spec.priorityClassName",
	kinds.RuntimeClasses:  "spec.runtimeClassName",
	kinds.StorageClasses:  "spec.storageClassName",
}

func (c *Chain) assume(resource kinds.Resource, namespace, name string) cache.Object {
	path, can := assumable[resource]
	object, err := cache.AsObject(scheme.Scheme.New(resource.GVK()))
	if !can || err != nil {
		return nil
	}
	object.SetNamespace(namespace)
	object.SetName(name)
	if class, ok := object.(*storagev1.StorageClass); ok {
		class.AllowVolumeExpansion = new(true)
	}
	if c.request.View.Cache.Complete() {
		return object
	}
	message := fmt.Sprintf("the %s %q is neither in the input nor in the state; it was taken to exist", resource.Kind, name)
	for _, earlier := range c.assumptions {
		if earlier.Message == message {
			return object
		}
	}
	c.assumptions = append(c.assumptions, report.Finding{Stage: report.StageReference, Severity: report.SeverityWarn, Path: path, Message: message})
	return object
}

// Assumptions returns a warning for each object that was taken to exist.
func (c *Chain) Assumptions() []report.Finding { return c.assumptions }
