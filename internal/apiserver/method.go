package apiserver

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// Apply says whether a manifest is merged with the stored object by the client or by the server. If it is "", that
// depends on the tool that deploys the document.
type Apply string

// The values of Apply.
const (
	ApplyClient Apply = "client"
	ApplyServer Apply = "server"
)

// method is how an object's deployer sends it.
type method struct {
	// chosen is what the user asked for.
	chosen     Apply
	serverSide bool
	// manager is the field manager of a server-side apply, or "" while it isn't known.
	manager string
	// replace deletes the stored object first, and force does so if the update is invalid.
	replace, force bool
	// whole says that the object takes the place of the stored one, with no merge and no last-applied annotation.
	whole bool
	// ignoresHooks says that the deployer is Flux's Kustomization, which ignores the annotations of Helm and Argo CD.
	ignoresHooks bool
}

func methodOf(submission Submission) method {
	m := method{chosen: submission.Apply, serverSide: submission.Apply == ApplyServer}
	if rendered := submission.Document.Rendered; rendered != nil {
		m.manager, m.replace, m.force, m.whole = rendered.FieldManager, rendered.Replace, rendered.Force, rendered.Whole
		m.ignoresHooks = rendered.FieldManager == kustomizeManager
		m.serverSide = m.serverSide || m.chosen == "" && rendered.ServerSide
	}
	return m
}

// followAnnotations changes the method as the object's own annotations for Helm, Argo CD or Flux ask.
func (r *request) followAnnotations() {
	const fluxForce = "kustomize.toolkit.fluxcd.io/force"
	m, object := &r.method, r.metadata()
	m.force = m.force || strings.EqualFold(object.GetAnnotations()[fluxForce], "enabled") || strings.EqualFold(object.GetLabels()[fluxForce], "enabled")
	if m.ignoresHooks {
		return
	}
	before, _ := hookDeletion(r.resource, object)
	m.replace = m.replace || before
	// A Helm release that Flux installs never passes through Argo CD.
	if m.manager != "helm-controller" {
		m.followSyncOptions(r.resource, values(object, "argocd.argoproj.io/sync-options"))
	}
}

// followSyncOptions applies the sync options that an object gives Argo CD, on top of those of its Application.
func (m *method) followSyncOptions(resource kinds.Resource, options []string) {
	m.whole = m.whole || slices.Contains(options, "Replace=true")
	switch {
	case m.chosen != "":
	case m.whole, slices.Contains(options, "ServerSideApply=false"):
		m.serverSide = false
	case slices.Contains(options, "ServerSideApply=true") && !m.serverSide:
		m.serverSide, m.manager = true, argoManager
	}
	if !slices.Contains(options, "Force=true") {
		return
	}
	if m.whole {
		// Argo CD only ever updates these two, since deleting one would delete other objects with it.
		holdsOthers := resource.GroupKind() == kinds.CRDs.GroupKind() || resource.GroupKind() == kinds.Namespaces.GroupKind()
		m.replace = m.replace || !holdsOthers
	} else {
		m.force = m.force || !m.serverSide
	}
}

// hookDeletion reports whether an object is a hook that is deleted before it runs again, or once it has succeeded.
func hookDeletion(resource kinds.Resource, object metav1.Object) (before, after bool) {
	const argoHook, helmHook = "argocd.argoproj.io/hook", "helm.sh/hook"
	isArgoHook := slices.ContainsFunc(values(object, argoHook), func(phase string) bool { return phase != "Skip" })
	// Helm deletes no CRD, since the objects of its kind would go with it.
	isHelmHook := len(values(object, helmHook)) > 0 && resource.GroupKind() != kinds.CRDs.GroupKind()
	if !isArgoHook && !isHelmHook {
		return false, false
	}
	policies := values(object, helmHook+"-delete-policy")
	for i := range policies {
		policies[i] = strings.ToLower(policies[i])
	}
	if isArgoHook {
		policies = append(policies, values(object, argoHook+"-delete-policy")...)
	}
	return len(policies) == 0 || slices.Contains(policies, "before-hook-creation") || slices.Contains(policies, "BeforeHookCreation"),
		slices.Contains(policies, "hook-succeeded") || slices.Contains(policies, "HookSucceeded")
}

// values returns the items of an annotation that holds a list.
func values(object metav1.Object, annotation string) []string {
	return strings.Fields(strings.ReplaceAll(object.GetAnnotations()[annotation], ",", " "))
}
