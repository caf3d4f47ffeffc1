package apiserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/plugins"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// applyTo turns the request into what the object's deployer, such as kubectl, Helm or Flux, would send. That is an
// update if the state holds the object and the deployer doesn't delete it first, and otherwise a create.
func (r *request) applyTo(document *manifest.Document) bool {
	r.followAnnotations()
	if document.Name != "" && r.resource.Stored && !r.method.replace && !r.update(document) {
		return false
	}
	if r.old == nil && r.method.serverSide {
		r.createOnServer()
	}
	r.checkLastApplied()
	return true
}

// update merges the document with the stored object, if there is one.
func (r *request) update(document *manifest.Document) bool {
	stored, err := r.stored(document.Name)
	// A snapshot may leave the kind out, and a CI pipeline shouldn't need the right to read Secrets. Neither is an
	// error.
	if errors.Is(err, cluster.ErrOmitted) || apierrors.IsForbidden(err) && r.resource.GroupKind() == kinds.Secrets.GroupKind() {
		r.leaveOut(report.AboutState, "stored "+r.resource.String(), "they couldn't be read, so each was judged as a create")
		return true
	}
	if !r.ok(err) || stored == nil {
		return err == nil
	}
	// A hook that is deleted once it has succeeded is created anew each time. A manifest of it in the state, which has
	// no resourceVersion, only shows that it once ran. A copy from a server shows that it is still there.
	if _, gone := hookDeletion(r.resource, stored); gone && !r.method.ignoresHooks && stored.GetResourceVersion() == "" {
		return true
	}
	if secret, ok := stored.(*corev1.Secret); ok && r.isOldRedacted() && ptr.Deref(secret.Immutable, false) {
		return r.ok(fmt.Errorf("the Secret is immutable, and %w", cluster.ErrRedacted))
	}

	owners, lastApplied := stored.GetManagedFields(), r.lastApplied(stored)
	if !r.cache.Complete() || stored.GetResourceVersion() == "" {
		if stored, err = r.asStored(stored); !r.ok(err) {
			return false
		}
	}
	// If the field manager refuses the object, go on with kubectl's three-way merge, so that its other faults are found
	// too.
	if r.method.serverSide && r.updateOnServer(stored, owners, lastApplied) {
		return true
	}
	merged, err := r.merge(lastApplied, r.body, stored)
	if err != nil {
		r.refuse(report.Finding{Stage: report.StageDecode}, fmt.Errorf("kubectl apply can't merge this with the stored object: %w", err))
		return false
	}
	if r.old, err = r.codec.ToHub(stored); !r.ok(err) || !r.decode(merged) {
		return false
	}
	if r.metadata().GetResourceVersion() == "" {
		r.metadata().SetResourceVersion(stored.GetResourceVersion())
	}
	return true
}

// lastApplied returns what the object's deployer last sent, or nil if that isn't known. The merge needs it to tell a
// field that the author has removed from one that the server set.
func (r *request) lastApplied(stored cache.Object) []byte {
	if r.previous != nil {
		body, err := r.previous.JSON()
		r.view.Undecided(err)
		return body
	}
	if annotation := stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; annotation != "" {
		return []byte(annotation)
	}
	if files, ok := r.cache.State.(*cluster.Files); ok && stored.GetResourceVersion() == "" {
		body, err := files.Document(r.resource, r.namespace, stored.GetName()).JSON()
		r.view.Undecided(err)
		return body
	}
	return r.deployedFields(stored)
}

// asStored returns an object of the state as a server would hold it. A plain manifest has never been through a server,
// so its creation is simulated. managedFields, which kubectl leaves out of an export, are added if a policy reads them.
func (r *request) asStored(object cache.Object) (cache.Object, error) {
	past := r.newRequest(r.ctx, User(""))
	past.resource, past.codec, past.namespace, past.schemaOptional = r.resource, r.codec, r.namespace, true
	var err error
	if past.object, err = r.codec.ToHub(object); err != nil {
		return nil, err
	}
	if len(object.GetManagedFields()) == 0 && slices.ContainsFunc(r.policies, (*policy.Policy).ReadsManagedFields) {
		past.stampFields(r.cache.Time.Add(-time.Hour))
	}
	if object.GetResourceVersion() == "" {
		past.simulateCreate()
		r.inheritFaults(past)
		past.metadata().SetResourceVersion("1")
		if crd, ok := past.object.(*apiextensions.CustomResourceDefinition); ok { // Once established, its names and scope can't change.
			crd.Status.AcceptedNames = crd.Spec.Names
			apiextensions.SetCRDCondition(crd, apiextensions.CustomResourceDefinitionCondition{Type: apiextensions.Established, Status: apiextensions.ConditionTrue})
		}
	}
	return past.versioned()
}

// simulateCreate runs a create for what it sets on the object. The caller ignores whether it would be admitted.
func (r *request) simulateCreate() {
	r.simulateMutation()
	r.validate()
}

func (r *request) simulateMutation() {
	hooks := r.loadHooks()
	r.ok(hooks.mutationsErr)
	chain, err := r.plugins.Take(plugins.Request{View: r.view, Resource: r.resource, AssumeMissing: true, Refuse: func(string, error) {}})
	if r.ok(err) {
		defer r.plugins.Return(chain)
		r.mutate(chain, hooks.mutations)
	}
}

// inheritFaults takes over the failed reads of a simulated request. The user need not be allowed to read all that the
// mutating plugins read, so a read that is forbidden, or of a kind that a snapshot omits, is only recorded as a gap in
// coverage. Any other failure leaves the request undecided.
func (r *request) inheritFaults(simulated *request) {
	for _, fault := range simulated.view.Faults() {
		if apierrors.IsForbidden(fault) || errors.Is(fault, cluster.ErrOmitted) {
			what := fault.Error()
			if read, ok := errors.AsType[*cache.ReadError](fault); ok {
				what = read.What
			}
			r.gaps = append(r.gaps, report.Gap{
				Grade: report.LeftOut, About: report.AboutState, Stage: report.StagePolicy, What: what,
				Reason: "it isn't allowed, so future Pods were judged without what admission would add from there",
			})
		} else {
			r.view.Undecided(fault)
		}
	}
}

func (r *request) merge(original, modified []byte, stored cache.Object) ([]byte, error) {
	if r.method.whole {
		return modified, nil
	}
	current, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	if !codec.IsBuiltin(r.resource.GVK()) {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(current, patch)
	}
	keys, err := strategicpatch.NewPatchMetaFromStruct(stored)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, keys, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, keys)
}
