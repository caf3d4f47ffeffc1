package deployed

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
)

// clash is two deployed documents that give one object different contents.
type clash struct {
	earlier, later *manifest.Document
}

// recordClashes records the clashes that bear on a verdict, since nothing says which document the cluster ends up with.
func (r *deployer) recordClashes(deployed []cache.Object) {
	mutations := cache.As[*admissionv1.MutatingAdmissionPolicy](deployed)
	for _, c := range r.clashes {
		isRead := slices.ContainsFunc(r.Policies(), func(p *policy.Policy) bool { return mayRead(p, c.later) }) ||
			slices.ContainsFunc(mutations, func(m *admissionv1.MutatingAdmissionPolicy) bool { return policydoc.IsParam(m.Spec.ParamKind, c.later) })
		if isRead || policydoc.IsAdmissionPolicy(c.later) {
			r.gaps = append(r.gaps, policydoc.Gap(report.NotChecked, c.earlier, "it was not applied, since a different one of its name is deployed too, at "+c.later.Place()))
		}
	}
}

// deployerMarks are the prefixes of the labels and annotations with which Flux, Helm and Argo CD mark what they manage.
var deployerMarks = []string{"kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "meta.helm.sh/", "argocd.argoproj.io/"}

// asWritten returns a copy of an object without its deployer's marks and the random UID that validation gave it.
func asWritten(object cache.Object) cache.Object {
	unmarked := func(metadata map[string]string) map[string]string {
		maps.DeleteFunc(metadata, func(key, _ string) bool {
			return slices.ContainsFunc(deployerMarks, func(mark string) bool { return strings.HasPrefix(key, mark) })
		})
		if len(metadata) == 0 {
			return nil
		}
		return metadata
	}
	own, _ := object.DeepCopyObject().(cache.Object) // A copy has its original's type.
	own.SetUID("")
	own.SetLabels(unmarked(own.GetLabels()))
	own.SetAnnotations(unmarked(own.GetAnnotations()))
	return own
}
