package deployed

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// deployParams lays over the state the documents of each kind that some policy takes, after the CRDs of those kinds.
func (r *deployer) deployParams(ctx context.Context, documents []*manifest.Document, deployed []cache.Object) ([]cache.Object, error) {
	definitions := cache.As[*definition](deployed)
	for _, p := range r.Policies() {
		definitions = append(definitions, p.Definition)
	}
	var taken []*admissionv1.ParamKind
	for _, d := range definitions {
		taken = append(taken, deployableParams(d))
		if _, readsShards := lookup.KindOf(d); readsShards {
			r.listNamespaces = append(r.listNamespaces, lookup.NamespaceOf(d))
		}
	}
	for _, m := range cache.As[*admissionv1.MutatingAdmissionPolicy](deployed) {
		taken = append(taken, m.Spec.ParamKind)
	}
	if err := r.deployCRDs(ctx, documents, taken); err != nil {
		return nil, err
	}
	params := only(documents, func(d *manifest.Document) bool {
		return slices.ContainsFunc(taken, func(kind *admissionv1.ParamKind) bool { return policydoc.IsParam(kind, d) }) && !r.isPublishedAs(ctx, d)
	})
	var guesses []kinds.Resource
	for _, param := range params {
		if _, served := r.Catalog().Find(param.GroupVersionKind()); !served && !r.Cache().Complete() {
			guesses = append(guesses, cluster.Guess(param))
		}
	}
	var err error
	if r.Evaluator, err = r.WithKinds(guesses); err != nil {
		return nil, err
	}
	for _, param := range only(params, hasUnknown) {
		if i := slices.IndexFunc(r.Policies(), func(p *policy.Policy) bool { return mayRead(p, param) }); i >= 0 {
			r.gaps = append(r.gaps, unknownParam(r.Policies()[i], param))
		}
	}
	return r.deploy(ctx, params), nil
}

// deployableParams returns the kind of a policy's params, or nil if no repository deploys them: only the controller writes
// a list's head and shards.
func deployableParams(d *definition) *admissionv1.ParamKind {
	if _, readsShards := lookup.KindOf(d); readsShards {
		return nil
	}
	return d.Spec.ParamKind
}

// posesAsList reports whether a lookup would take an object for a head or a shard. A repository's ConfigMaps are deployed as
// soon as any other policy takes that kind.
func (r *deployer) posesAsList(object cache.Object) bool {
	place, isList := published.PlaceOf(object)
	return isList && place.Form == published.Sharded && slices.Contains(r.listNamespaces, place.Namespace)
}

// deployCRDs lays over the state the CRDs in the API groups of those params. vapmirror's kinds get the CRDs that are
// built into this program, whatever the documents say of them.
func (r *deployer) deployCRDs(ctx context.Context, documents []*manifest.Document, taken []*admissionv1.ParamKind) error {
	groupOf := func(crd *manifest.Document) string {
		_, group, _ := strings.Cut(crd.Name, ".")
		return group
	}
	crds := only(documents, func(d *manifest.Document) bool {
		return d.GroupVersionKind() == kinds.CRDs.GVK() &&
			slices.ContainsFunc(taken, func(kind *admissionv1.ParamKind) bool {
				return kind != nil && policydoc.ParamGVK(kind).Group == groupOf(d)
			})
	})
	foreign := only(crds, func(d *manifest.Document) bool { return groupOf(d) != v1alpha1.GroupVersion.Group })
	r.deploy(ctx, foreign)
	if len(foreign) == len(crds) {
		return nil
	}
	var err error
	r.Evaluator, err = r.WithKinds([]kinds.Resource{kinds.Allowlists, kinds.Denylists})
	return err
}

// isPublishedAs reports whether the controller keeps an object under a document's name, and so would undo the document.
func (r *deployer) isPublishedAs(ctx context.Context, document *manifest.Document) bool {
	resource, served := r.Catalog().Find(document.GroupVersionKind())
	if !served {
		return false
	}
	namespace := ""
	if resource.Namespaced {
		namespace = cmp.Or(document.Namespace, r.DefaultNamespace())
	}
	stored, _ := r.Cache().Get(ctx, resource, namespace, document.Name) // The document's own result says if that can't be read.
	return stored != nil && stored.GetLabels()[v1alpha1.ManagedByLabel] == v1alpha1.ManagedByValue
}

// mayRead reports whether one of a policy's bindings may select a document as its param.
func mayRead(p *policy.Policy, document *manifest.Document) bool {
	return policydoc.IsParam(p.Definition.Spec.ParamKind, document) && slices.ContainsFunc(p.Bindings, func(bound *binding) bool {
		ref := bound.Spec.ParamRef
		if _, _, selects := param.SelectedBy(bound); selects { // Only the controller writes heads and shards.
			return false
		}
		return ref != nil && (ref.Name == "" || ref.Name == document.Name)
	})
}

func unknownParam(p *policy.Policy, param *manifest.Document) report.Gap {
	return report.Gap{
		Grade: report.NotChecked, About: report.AboutPolicy, What: p.Definition.Name,
		Reason: "its param " + param.Name + " (" + param.Place() + ") depends on " + param.Rendered.Unknown[0].Cause,
	}
}

// knowsParams reports whether a deployed policy's params are known. If the cluster may well have one that we lack,
// the policy's verdicts here would be a guess, so knowsParams records a gap and returns false.
func (r *deployer) knowsParams(ctx context.Context, c *cache.Cache, p *policy.Policy, documents []*manifest.Document) bool {
	kind := p.Definition.Spec.ParamKind
	if kind == nil {
		return true
	}
	if i := slices.IndexFunc(documents, func(d *manifest.Document) bool { return hasUnknown(d) && mayRead(p, d) }); i >= 0 {
		r.gaps = append(r.gaps, unknownParam(p, documents[i]))
		return false
	}
	// What a complete state lacks doesn't exist, unless a mirror is about to publish it.
	if r.Cache().Complete() && !slices.ContainsFunc(documents, func(d *manifest.Document) bool { return d.GroupVersionKind() == kinds.Mirrors.GVK() }) {
		return true
	}
	if !slices.ContainsFunc(p.Bindings, func(bound *binding) bool { return lacksParam(ctx, c, kind, bound) }) {
		return true
	}
	what := kind.Kind
	if deployableParams(p.Definition) == nil {
		what = "list, which only the controller publishes"
	}
	r.gaps = append(r.gaps, report.Gap{
		Grade: report.NotChecked, About: report.AboutPolicy, What: p.Definition.Name,
		Reason: "the repository deploys it, but not its " + what + "; give that with --mirror, --state or -p, or use --half self-contained",
	})
	return false
}

func lacksParam(ctx context.Context, c *cache.Cache, kind *admissionv1.ParamKind, bound *binding) bool {
	ref := bound.Spec.ParamRef
	resource, served := c.Catalog.Find(policydoc.ParamGVK(kind))
	if ref == nil || !served {
		return ref != nil
	}
	// After a failed read, each request that needs the param ends as undecided.
	if mirror, role, selects := param.SelectedBy(bound); selects && resource.GroupKind() == kinds.ConfigMaps.GroupKind() {
		params, err := c.ListLabelled(ctx, cluster.ParamsOf(mirror, role, ref.Namespace))
		return err == nil && len(params) == 0
	}
	if ref.Name != "" && (ref.Namespace != "" || !resource.Namespaced) {
		param, err := c.Get(ctx, resource, ref.Namespace, ref.Name)
		return err == nil && param == nil
	}
	params, err := c.List(ctx, resource, ref.Namespace)
	selector, _ := metav1.LabelSelectorAsSelector(ref.Selector) // The binding has been validated.
	return err == nil && !slices.ContainsFunc(params, func(param cache.Object) bool {
		return param.GetName() == ref.Name || selector != nil && selector.Matches(labels.Set(param.GetLabels()))
	})
}
