package policy

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Replicas judges Pods under several policies at once. If a Pod agrees with an earlier one of its namespace in all that
// those policies can read, each that the earlier Pod passed is skipped. So a replica takes one digest, where each policy's
// own cache of passes would take one. It is safe for concurrent use.
type Replicas struct {
	policies []*Policy
	// compared says which of the policies may be skipped, and reads is all that those can read.
	compared []bool
	reads    *expr.ReadSet

	mu sync.RWMutex
	// passed says, for each kind of replica, which of the compared policies it passed. A value never changes.
	passed map[replicaKey][]bool
}

type replicaKey struct {
	origin origin
	digest digest
}

// ofOnePod are values in which real replicas differ. A policy that reads one is left to itself, since comparing it too
// would leave no two Pods alike. Nothing but speed rests on this list.
var ofOnePod = []expr.Path{
	{cel.RequestVarName, "name"},
	{cel.ObjectVarName, "metadata", "name"},
	{cel.ObjectVarName, "metadata", "uid"},
	{cel.ObjectVarName, "metadata", "managedFields"},
	{cel.ObjectVarName, "metadata", "annotations", "cni.projectcalico.org/podIP"},
	// The volume of a service account's token has a random name.
	{cel.ObjectVarName, "spec", "volumes", "0", "name"},
	{cel.ObjectVarName, "spec", "containers", "0", "volumeMounts", "0", "name"},
}

// NewReplicas returns the judge of Pods under those policies.
func NewReplicas(policies []*Policy) *Replicas {
	r := &Replicas{policies: policies, compared: make([]bool, len(policies)), reads: &expr.ReadSet{}, passed: map[replicaKey][]bool{}}
	for i, p := range policies {
		// Annotate and TracePass have something to say of a pass too.
		reads := p.passes().reads
		if reads == nil || p.selectsNames || p.Annotate != nil || p.TracePass != nil || slices.ContainsFunc(ofOnePod, reads.ReadsValue) {
			continue
		}
		r.compared[i] = true
		r.reads.Add(reads)
		if p.selectsLabels {
			r.reads.Add(expr.WholeAt(expr.Path{cel.ObjectVarName, "metadata", "labels"}))
		}
	}
	return r
}

// Validate passes to found what each policy's own Validate would return.
func (r *Replicas) Validate(ctx context.Context, request *Request, found func([]report.Finding)) {
	key, hasKey := r.keyOf(request)
	r.mu.RLock()
	earlier := r.passed[key]
	r.mu.RUnlock()
	passed := make([]bool, len(r.policies))
	for i, p := range r.policies {
		if earlier == nil || !earlier[i] {
			findings, clean := p.validate(ctx, request)
			passed[i] = clean && r.compared[i]
			found(findings)
		}
	}
	// A request with a fault is undecided, and a replica must meet that fault for itself.
	if hasKey && earlier == nil && len(request.View.Faults()) == 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.passed) >= maxPasses {
			clear(r.passed)
		}
		r.passed[key] = passed
	}
}

// keyOf returns the zero key, which is never stored, for a request that can't be compared. The origin stands for the
// Namespace and the params, since a cache never changes.
func (r *Replicas) keyOf(request *Request) (replicaKey, bool) {
	if len(r.reads.Fields) == 0 || len(request.Unknown) > 0 || request.Attributes.GetResource() != kinds.Pods.GVR() {
		return replicaKey{}, false
	}
	versioned, err := request.inVersion(kinds.Pods.GVK())
	if err != nil {
		return replicaKey{}, false
	}
	read, ok := digestOfCreate(r.reads, kinds.Pods.GVR(), versioned, nil)
	if !ok {
		return replicaKey{}, false
	}
	return replicaKey{request.origin(), read}, true
}
