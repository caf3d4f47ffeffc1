package argo

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

const (
	syncOptions = "argocd.argoproj.io/sync-options"
	argoHook    = "argocd.argoproj.io/hook"
	helmHook    = "helm.sh/hook"
)

type syncPolicy struct {
	SyncOptions              []string `json:"syncOptions"`
	ManagedNamespaceMetadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"managedNamespaceMetadata"`
}

// plan returns a plan without steps. Force=true isn't among its options: Argo CD reads that only from an object.
func (s syncPolicy) plan() *deploy.Plan {
	has := func(option string) bool { return slices.Contains(s.SyncOptions, option) }
	return &deploy.Plan{
		CreatesNamespace: has("CreateNamespace=true"),
		NamespaceLabels:  s.ManagedNamespaceMetadata.Labels, NamespaceAnnotations: s.ManagedNamespaceMetadata.Annotations,
		SkipTests: true, LastWins: true,
		Apply: manifest.Applying{
			ServerSide: has("ServerSideApply=true"), FieldManager: "argocd-controller", Whole: has("Replace=true"), LenientFields: has("Validate=false"),
		},
	}
}

// handle follows an object's own annotations. Package apiserver reads those that choose how it is sent, since they
// count for a plain manifest too.
func (p *planner) handle(object *deploy.Object) (skipped string, err error) {
	var own metav1.PartialObjectMetadata
	if object.Decode(&own) == nil { // Otherwise its check says what is wrong with it.
		object.Rendered.LenientFields = isLenient(p.Apply, own.Annotations[syncOptions])
		skipped = p.whySkipped(own.Annotations)
	}
	return skipped, nil
}

// isLenient reports whether the server drops an object's unknown fields. A server-side apply refuses them even with
// Validate=false, since its field manager can't read them.
func isLenient(apply manifest.Applying, options string) bool {
	whole := apply.Whole || hasItem(options, "Replace=true")
	serverSide := (apply.ServerSide || hasItem(options, "ServerSideApply=true")) && !hasItem(options, "ServerSideApply=false") && !whole
	return (apply.LenientFields || hasItem(options, "Validate=false")) && !serverSide
}

// whySkipped says why Argo CD never applies an object with these annotations, or returns "".
func (p *planner) whySkipped(annotations map[string]string) string {
	argo, isArgoHook := annotations[argoHook]
	helm, isHelmHook := annotations[helmHook]
	switch {
	case p.withTests == 0 && hasItem(helm, "test", "test-success"):
		return "it is one of the chart's tests, which skipTests leaves out"
	case hasItem(argo, "PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete"), hasItem(helm, "pre-delete", "post-delete"):
		return ""
	case hasItem(argo, "Skip"):
		return "its hook is Skip, so Argo CD doesn't apply it"
	case hasItem(helm, "pre-install", "pre-upgrade", "post-install", "post-upgrade"):
		return ""
	case isArgoHook, isHelmHook && helm != "crd-install":
		return "it is a hook of a kind that Argo CD never runs"
	default:
		return ""
	}
}

// hasItem reports whether a list with commas holds one of the wanted items.
func hasItem(list string, wanted ...string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(item string) bool { return slices.Contains(wanted, strings.TrimSpace(item)) })
}
