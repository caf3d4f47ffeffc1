package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/report"
)

const (
	kubectlManager   = "kubectl"
	argoManager      = "argocd-controller"
	kustomizeManager = "kustomize-controller"
)

// forcingManagers are those of Flux and Argo CD, which take over a field that another manager owns. Helm and kubectl
// fail with a conflict.
var forcingManagers = []string{kustomizeManager, "helm-controller", argoManager}

// managerOf returns the field manager that most likely deployed an object: the one that owns most of it,
// since controllers apply only a few fields.
func managerOf(entries []metav1.ManagedFieldsEntry) string {
	manager, most := kubectlManager, 0
	for _, entry := range entries {
		name := entry.Manager
		if name == clientSideManager || name == "kubectl-create" {
			name = kubectlManager
		}
		deploys := entry.Operation == metav1.ManagedFieldsOperationApply || name == kubectlManager || name == "helm" || slices.Contains(forcingManagers, name)
		if deploys && entry.Subresource == "" && entry.FieldsV1 != nil && len(entry.FieldsV1.GetRawBytes()) > most {
			manager, most = name, len(entry.FieldsV1.GetRawBytes())
		}
	}
	return manager
}

// createOnServer makes the request's object the one that a server-side apply would create. If the server
// would refuse to, the object stays as it was decoded, so that its other faults are found too.
func (r *request) createOnServer() {
	r.method.manager = cmp.Or(r.method.manager, kubectlManager)
	switch {
	case r.metadata().GetName() == "" && r.method.replace: // A hook with a generated name is sent as a plain create.
		r.method.serverSide = false
	case r.metadata().GetName() == "":
		r.refuse(report.Finding{Stage: report.StageDecode, Path: "metadata.name"}, errors.New("server-side apply needs a name, and can't use generateName"))
	case !r.resource.Stored:
		r.refuse(report.Finding{Stage: report.StageDecode, Path: "kind"}, fmt.Errorf("%s can be created, but not applied", r.resource))
	default:
		object, err := r.applyFields(nil, r.body, false, r.cache.Time)
		if err != nil {
			r.refuseApply(err)
			return
		}
		r.object = object
		if r.metadata().GetUID() != "" {
			r.refuse(report.Finding{Stage: report.StageDecode, Path: "metadata.uid"},
				fmt.Errorf("uid mismatch: the provided object specified uid %s, and no existing object was found", r.metadata().GetUID()))
		}
		r.metadata().SetNamespace(r.namespace)
		rest.WipeObjectMetaSystemFields(r.metadata())
	}
}

// updateOnServer turns the request into the update that a server-side apply would make, and reports whether it could.
// owners are the stored object's managedFields. If the state has none, they are worked out from lastApplied.
func (r *request) updateOnServer(stored cache.Object, owners []metav1.ManagedFieldsEntry, lastApplied []byte) bool {
	r.method.manager = cmp.Or(r.method.manager, managerOf(owners))
	force := slices.Contains(forcingManagers, r.method.manager) || len(owners) == 0
	if len(owners) == 0 && lastApplied != nil {
		// If that manifest couldn't have been applied, the manager is taken to own nothing.
		if past, err := r.applyFields(nil, lastApplied, false, r.cache.Time.Add(-time.Hour)); err == nil {
			stored.SetManagedFields(managedFieldsOf(past))
		}
	}
	old, err := r.codec.ToHub(stored.DeepCopyObject())
	// Every deployer except kubectl first takes over the fields that it wrote before it used server-side apply.
	if err == nil && r.method.manager != kubectlManager {
		err = csaupgrade.UpgradeManagedFields(old, sets.New(r.method.manager), r.method.manager)
	}
	if !r.ok(err) {
		return false
	}
	object, err := r.applyFields(old, r.body, force, r.cache.Time)
	if apierrors.IsConflict(err) {
		r.refuse(report.Finding{
			Stage: report.StageAdmission,
			Hint:  fmt.Sprintf("it was applied as %q, without --force-conflicts; leave the field to its owner, or take it over once with that flag", r.method.manager),
		}, err)
		object, err = r.applyFields(old, r.body, true, r.cache.Time)
	}
	if err != nil {
		r.refuseApply(err)
		return false
	}
	r.object, r.old = object, old
	r.metadata().SetNamespace(r.namespace)
	return true
}

// applyFields runs the server's field manager on a body. live and the result are in the hub version, and
// live is nil for a create.
func (r *request) applyFields(live runtime.Object, body []byte, force bool, now time.Time) (runtime.Object, error) {
	manager, err := r.fieldManager(true)
	if err != nil {
		return nil, err
	}
	patch := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(body, &patch.Object); err != nil {
		return nil, err
	}
	if live != nil {
		live = live.DeepCopyObject()
	} else if live, err = r.codec.New(r.resource.GVK()); err != nil {
		return nil, err
	}
	before := managedFieldsOf(live)
	setManagedFields(live, markStamps(before, r.method.manager))
	object, err := manager.Apply(live, patch, r.method.manager, force)
	if err != nil {
		return nil, err
	}
	setManagedFields(object, restamp(managedFieldsOf(object), before, r.method.manager, now))
	// An apply that changes nothing gives back the live object, which for a create isn't in the hub version.
	return r.codec.ToHub(object)
}

// refuseApply reports why the field manager failed, field by field if the body doesn't fit the kind's schema.
func (r *request) refuseApply(err error) {
	if len(r.view.Faults()) > 0 { // The failure may be ours, as when a conversion can't be reproduced.
		return
	}
	patch := &unstructured.Unstructured{}
	var faults typed.ValidationErrors
	if utiljson.Unmarshal(r.body, &patch.Object) == nil {
		_, unfit := r.codec.TypeConverter(r.resource.GVK()).ObjectToTyped(patch)
		errors.As(unfit, &faults)
	}
	if len(faults) == 0 {
		r.refuse(report.Finding{Stage: report.StageDecode}, err)
	}
	unknownReported := slices.ContainsFunc(r.findings, func(f report.Finding) bool { return f.Stage == report.StageDecode && f.Path != "" })
	slices.SortFunc(faults, func(a, b typed.ValidationError) int { return cmp.Compare(a.Error(), b.Error()) })
	for _, fault := range faults {
		if !unknownReported || !strings.Contains(fault.ErrorMessage, "field not declared in schema") {
			// The path names a list's item by its key, and Locate needs an index, so stop at the list.
			path, _, _ := strings.Cut(strings.TrimPrefix(fault.Path, "."), "[")
			r.refuse(report.Finding{Stage: report.StageDecode, Path: path}, fmt.Errorf("server-side apply refuses it: %w", fault))
		}
	}
}

func managedFieldsOf(object runtime.Object) []metav1.ManagedFieldsEntry {
	if metadata, err := meta.Accessor(object); err == nil {
		return metadata.GetManagedFields()
	}
	return nil
}

func setManagedFields(object runtime.Object, entries []metav1.ManagedFieldsEntry) {
	if metadata, err := meta.Accessor(object); err == nil && len(entries) > 0 {
		metadata.SetManagedFields(entries)
	}
}
