package preflight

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
	"github.com/vapmirror/vapmirror/internal/report"
)

// deployParams lays over the state the documents of each kind that some policy takes, after the CRDs of those kinds.
func (b *builder) deployParams(ctx context.Context, documents []*manifest.Document, deployed []cache.Object) ([]cache.Object, error) {
	var taken []*admissionv1.ParamKind
	for _, p := range b.inForce {
		taken = append(taken, p.Definition.Spec.ParamKind)
	}
	for _, d := range cache.As[*definition](deployed) {
		taken = append(taken, d.Spec.ParamKind)
	}
	for _, m := range cache.As[*admissionv1.MutatingAdmissionPolicy](deployed) {
		taken = append(taken, m.Spec.ParamKind)
	}
	if err := b.deployCRDs(ctx, documents, taken); err != nil {
		return nil, err
	}
	params := only(documents, func(d *manifest.Document) bool {
		return slices.ContainsFunc(taken, func(kind *admissionv1.ParamKind) bool { return isParam(kind, d) }) && !b.isPublishedAs(ctx, d)
	})
	var guesses []kinds.Resource
	for _, param := range params {
		if _, served := b.Catalog().Find(param.GroupVersionKind()); !served && !b.Cache().Complete() {
			guesses = append(guesses, cluster.Guess(param))
		}
	}
	if err := b.serve(guesses); err != nil {
		return nil, err
	}
	for _, param := range only(params, hasUnknown) {
		if i := slices.IndexFunc(b.inForce, func(p *policy.Policy) bool { return mayRead(p, param) }); i >= 0 {
			b.gaps = append(b.gaps, unknownParam(b.inForce[i], param))
		}
	}
	return b.deploy(ctx, params), nil
}

// deployCRDs serves the groups of some params. Our own kinds get our own CRDs, whatever the documents say of them.
func (b *builder) deployCRDs(ctx context.Context, documents []*manifest.Document, taken []*admissionv1.ParamKind) error {
	groupOf := func(crd *manifest.Document) string {
		_, group, _ := strings.Cut(crd.Name, ".")
		return group
	}
	crds := only(documents, func(d *manifest.Document) bool {
		return d.GroupVersionKind() == kinds.CRDs.GVK() &&
			slices.ContainsFunc(taken, func(kind *admissionv1.ParamKind) bool { return kind != nil && paramGVK(kind).Group == groupOf(d) })
	})
	foreign := only(crds, func(d *manifest.Document) bool { return groupOf(d) != v1alpha1.GroupVersion.Group })
	b.deploy(ctx, foreign)
	if len(foreign) == len(crds) {
		return nil
	}
	return b.serve([]kinds.Resource{kinds.Allowlists, kinds.Denylists})
}

// isPublishedAs reports whether the controller keeps an object under a document's name, and so would undo the document.
func (b *builder) isPublishedAs(ctx context.Context, document *manifest.Document) bool {
	resource, served := b.Catalog().Find(document.GroupVersionKind())
	if !served {
		return false
	}
	namespace := ""
	if resource.Namespaced {
		namespace = cmp.Or(document.Namespace, b.Namespace, metav1.NamespaceDefault)
	}
	stored, _ := b.Cache().Get(ctx, resource, namespace, document.Name) // The document's own result says if that can't be read.
	return stored != nil && stored.GetLabels()[v1alpha1.ManagedByLabel] == v1alpha1.ManagedByValue
}

// mayRead reports whether one of a policy's bindings may select a document as its param.
func mayRead(p *policy.Policy, document *manifest.Document) bool {
	return isParam(p.Definition.Spec.ParamKind, document) && slices.ContainsFunc(p.Bindings, func(bound *binding) bool {
		return bound.Spec.ParamRef != nil && (bound.Spec.ParamRef.Name == "" || bound.Spec.ParamRef.Name == document.Name)
	})
}

func unknownParam(p *policy.Policy, param *manifest.Document) report.Gap {
	return report.Gap{
		Grade: report.NotChecked, About: report.AboutPolicy, What: p.Definition.Name,
		Reason: "its param " + param.Name + " (" + param.Place() + ") depends on " + param.Rendered.Unknown[0].Cause,
	}
}

// knowsParams records a gap, and returns false, if a deployed policy would refuse or admit for want of a param that
// the cluster may well have.
func (b *builder) knowsParams(ctx context.Context, p *policy.Policy, documents []*manifest.Document) bool {
	kind := p.Definition.Spec.ParamKind
	if kind == nil {
		return true
	}
	if i := slices.IndexFunc(documents, func(d *manifest.Document) bool { return hasUnknown(d) && mayRead(p, d) }); i >= 0 {
		b.gaps = append(b.gaps, unknownParam(p, documents[i]))
		return false
	}
	// What a complete state lacks doesn't exist, unless a mirror is about to publish it.
	if b.Cache().Complete() && !slices.ContainsFunc(documents, func(d *manifest.Document) bool { return d.GroupVersionKind() == kinds.Mirrors.GVK() }) {
		return true
	}
	if !slices.ContainsFunc(p.Bindings, func(bound *binding) bool { return b.lacksParam(ctx, kind, bound.Spec.ParamRef) }) {
		return true
	}
	b.gaps = append(b.gaps, report.Gap{
		Grade: report.NotChecked, About: report.AboutPolicy, What: p.Definition.Name,
		Reason: "the repository deploys it, but not its " + kind.Kind + "; give that with --mirror, --state or -p, or use --half self-contained",
	})
	return false
}

func (b *builder) lacksParam(ctx context.Context, kind *admissionv1.ParamKind, ref *admissionv1.ParamRef) bool {
	resource, served := b.Catalog().Find(paramGVK(kind))
	if ref == nil || !served {
		return ref != nil
	}
	// After a failed read, each request that needs the param ends as undecided.
	if ref.Name != "" && (ref.Namespace != "" || !resource.Namespaced) {
		param, err := b.Cache().Get(ctx, resource, ref.Namespace, ref.Name)
		return err == nil && param == nil
	}
	params, err := b.Cache().List(ctx, resource, ref.Namespace)
	selector, _ := metav1.LabelSelectorAsSelector(ref.Selector) // The binding has been validated.
	return err == nil && !slices.ContainsFunc(params, func(param cache.Object) bool {
		return param.GetName() == ref.Name || selector != nil && selector.Matches(labels.Set(param.GetLabels()))
	})
}
