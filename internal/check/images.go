package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// imageLookup is a lookup of images, with what its keys read.
type imageLookup struct {
	*policy.Policy
	keys *expr.ReadSet
}

// unseenImages returns a gap for each custom object that names an image which no lookup reads. It returns none if no
// lookup is about images at all.
func unseenImages(evaluator *preflight.Evaluator, items []*item, options Options) []report.Gap {
	var lookups []imageLookup
	for _, p := range evaluator.Policies() {
		if !lookup.Is(p.Definition) {
			continue
		}
		keys := expr.NewScope(p.Definition.Spec.Variables).Reads(lookup.AllKeys)
		if lookup.MatchOf(p.Definition) == v1alpha1.MatchImage || readsImage(keys) {
			lookups = append(lookups, imageLookup{p, keys})
		}
	}
	if len(lookups) == 0 {
		return nil
	}
	return slices.Concat(parallel.Map(items, func(i *item) []report.Gap {
		var content map[string]any
		if !i.mayRunImages() || isNamed(i.document, options.Skip) || i.document.Decode(&content) != nil {
			return nil
		}
		delete(content, "metadata")
		delete(content, "status")
		return i.imageGaps(slices.DeleteFunc(imagePaths(content, nil), func(path expr.Path) bool { return i.isSeen(path, evaluator, lookups) }))
	})...)
}

func readsImage(reads *expr.ReadSet) bool {
	return reads != nil && (readsImage(reads.Each) || slices.ContainsFunc(reads.Fields, func(f expr.Field) bool { return isImageField(f.Name) || readsImage(f.ReadSet) }))
}

func isImageField(name string) bool {
	return name == "image" || name == "imageName" || strings.HasSuffix(name, "Image")
}

func isImageAnnotation(path expr.Path) bool {
	return len(path) >= 2 && path[len(path)-2] == "annotations" && rule.IsImageAnnotation(path[len(path)-1])
}

// deployers are the kinds that --render follows. Their images are judged in the objects that they deploy.
var deployers = []schema.GroupKind{
	{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}, {Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"},
	{Group: "argoproj.io", Kind: "Application"}, {Group: "argoproj.io", Kind: "ApplicationSet"},
}

// mayRunImages is false for built-in kinds, whose images all lie in Pods and templates, and for kinds that name images
// without running them.
func (i *item) mayRunImages() bool {
	kind := i.document.GroupVersionKind().GroupKind()
	return i.document.Err == nil && !kinds.IsBuiltinGroup(kind.Group) && kind.Group != v1alpha1.GroupVersion.Group && kind.Group != "image.toolkit.fluxcd.io" &&
		(i.document.Rendered == nil || !slices.Contains(deployers, kind))
}

// imagePaths finds the fields that name an image: as one string, as a map of its parts as in a chart's values, or in an
// annotation for a sidecar injector.
func imagePaths(value any, path expr.Path) (found []expr.Path) {
	switch value := value.(type) {
	case []any:
		for n, element := range value {
			found = append(found, imagePaths(element, append(slices.Clip(path), strconv.Itoa(n)))...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			text, _ := value[name].(string)
			parts, _ := value[name].(map[string]any)
			namesImage := strings.TrimSpace(text) != "" || parts["repository"] != nil || parts["reference"] != nil || parts["name"] != nil || parts["tag"] != nil
			if child := append(slices.Clip(path), name); namesImage && (isImageField(name) || isImageAnnotation(child)) {
				found = append(found, child)
			} else {
				found = append(found, imagePaths(value[name], child)...)
			}
		}
	}
	return found
}

// isSeen reports whether a lookup reads an image of the object, there or in the Pod that is made from it.
func (i *item) isSeen(path expr.Path, evaluator *preflight.Evaluator, lookups []imageLookup) bool {
	reads := func(resource kinds.Resource, path expr.Path) bool {
		return slices.ContainsFunc(lookups, func(l imageLookup) bool {
			_, matches := l.MayMatch(evaluator.Catalog(), resource, admission.Create)
			return matches && l.keys.ReadsValue(slices.Concat(expr.Path{"object"}, path))
		})
	}
	return i.Resource.Kind != "" && reads(i.Resource, path) || slices.ContainsFunc(evaluator.Workloads().Find(i.document.GroupVersionKind().GroupKind()), func(kind workload.Kind) bool {
		template := strings.Split(kind.Template, ".")
		return path.HasPrefix(template...) && reads(kinds.Pods, path[len(template):])
	})
}

func (i *item) imageGaps(unseen []expr.Path) []report.Gap {
	if len(unseen) == 0 {
		return nil
	}
	var fields []string
	for _, path := range unseen {
		fields = append(fields, path.Field())
	}
	object := report.Object{Kind: i.document.Kind, Namespace: i.identity().namespace, Name: i.document.Name}
	return []report.Gap{{
		Grade: report.LeftOut, About: report.AboutStep, What: object.String() + " (" + report.Some(fields, 2) + ")",
		Reason: "no lookup saw these images; " + i.adviceOn(unseen), Namespace: object.Namespace, Owner: i.owner,
	}}
}

// adviceOn says how to make a rule see the images. It suggests match.workloadKinds if they lie in a Pod template whose
// path has no list index, since that field can't name any other.
func (i *item) adviceOn(unseen []expr.Path) string {
	for _, path := range unseen {
		end := len(path) - len(expr.Path{"spec", "containers", "0", "image"})
		if isImageAnnotation(path) {
			end = len(path) - len(expr.Path{"metadata", "annotations", "name"})
		}
		if end > 0 && (path[end:].HasPrefix("spec", "containers") || path[end:].HasPrefix("metadata", "annotations")) && !strings.Contains(path[:end].Field(), "[") {
			guess := cluster.Guess(i.document)
			return fmt.Sprintf("add {group: %s, kind: %s, resource: %s, template: %s} to the rule's match.workloadKinds",
				guess.Group, guess.Kind, cmp.Or(i.Resource.Plural, guess.Plural), path[:end].Field())
		}
	}
	return "match the kind in a rule's match.resourceRules, with those fields as its keys"
}
