// Package cluster gives read-only access to what a cluster holds, from files or from the cluster itself.
package cluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// Origin is where a State comes from.
type Origin string

// The values of Origin.
const (
	OriginCluster   Origin = "cluster"
	OriginSnapshot  Origin = "snapshot"
	OriginManifests Origin = "manifests"
	OriginNone      Origin = "none"
)

// About describes a State.
type About struct {
	Origin Origin
	// Name is the cluster's, if a snapshot gives it.
	Name string
	// Time is when the state was read, on the API server's clock if it is live. Requests are taken to be made then.
	Time time.Time
	// TakenAt is when a snapshot was taken. It is never after Time.
	TakenAt time.Time
	// Version is the API server's, or 0 if there was none.
	Version kinds.Minor
	// Served is what the API server serves, or nil if there was none.
	Served []kinds.Resource
	// Unavailable holds the API groups whose kinds couldn't be discovered, and why.
	Unavailable map[schema.GroupVersion]error
	// Present has a guessed resource for each kind that plain manifests hold an object of.
	Present []kinds.Resource
	// Superseded has each document that a later one with other content replaced.
	Superseded []Superseded
	// OnTop has the documents that were given beside a snapshot, and so count for more than its own.
	OnTop []*manifest.Document
}

// Complete reports whether an object that the state lacks is known not to exist.
func (a About) Complete() bool { return a.Origin == OriginCluster || a.Origin == OriginSnapshot }

// Redacts reports whether the state's objects of a resource lack their values.
func (a About) Redacts(resource kinds.Resource) bool {
	return a.Origin == OriginSnapshot && resource.GroupKind() == kinds.Secrets.GroupKind()
}

// State is what a cluster holds. Its objects are the caller's to modify. They are typed if client-go
// knows their kind, and carry their apiVersion and kind. Files give each in the version it was written in.
type State interface {
	About() About
	// List calls visit with each page of a resource's objects, in one namespace or, for "", in all.
	List(ctx context.Context, resource kinds.Resource, namespace string, visit func([]runtime.Object) error) error
	// ListSlice is List for one slice's objects. Pages of different namespaces may come in any order, one at a time.
	ListSlice(ctx context.Context, resource kinds.Resource, own slice.Slice, visit func([]runtime.Object) error) error
	// ListLabelled is List for some ConfigMaps.
	ListLabelled(ctx context.Context, wanted Labelled, visit func([]runtime.Object) error) error
	// Get returns a NotFound error for an object that the state lacks.
	Get(ctx context.Context, resource kinds.Resource, namespace, name string) (runtime.Object, error)
}

// pageSize is the number of objects that kubectl lists in one request.
const pageSize = 500
