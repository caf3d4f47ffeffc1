package rule

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// The names of two variables: all of a Pod's images, and those that its annotations tell an injector to add.
const (
	imagesName   = "images"
	injectedName = "_injected"
)

// providedVariables returns the variable images and the one that it reads. It returns none if the rule doesn't match
// workloads, or if the author has defined a variable named images.
func (r *Rule) providedVariables() []admissionv1.Variable {
	if !r.Spec.Match.Workloads || r.defines(imagesName) {
		return nil
	}
	return celFiles.Variables(r.injection(), injectedName, imagesName)
}

// withoutInjected removes the variable that reads a Pod's annotations, before we work out which fields a rule reads.
// Otherwise a change of any annotation, such as by kubectl rollout restart, would count as a change of the images.
// imageAnnotationChanged watches the annotations that do choose an image.
func withoutInjected(variables []admissionv1.Variable) []admissionv1.Variable {
	return slices.DeleteFunc(variables, func(v admissionv1.Variable) bool { return v.Name == injectedName })
}

// injection fills the slots of the variable that holds the injected images.
type injection struct {
	Names annotationNames
	// Pairs are the annotations that hold a tag while a second annotation holds the repository. If a Pod has both, they
	// give one image, which is read with the tag's annotation.
	Pairs []v1alpha1.ImageAnnotation
	// Readers are tried in order. Those for exact names come before those for names with a *.
	Readers []annotationReader
}

// annotationReader is the CEL that gives the images of some annotations.
type annotationReader struct {
	Names  annotationNames
	Images string
}

func (r *Rule) injection() injection {
	annotations := r.imageAnnotations()
	slots := injection{Names: namesOf(annotations)}
	var exact, wildcards []v1alpha1.ImageAnnotation
	for _, annotation := range annotations {
		if annotation.Holds == v1alpha1.HoldsTag && annotation.RepositoryAnnotation != "" {
			slots.Pairs = append(slots.Pairs, annotation)
		}
		if strings.Contains(annotation.Name, "*") {
			wildcards = append(wildcards, annotation)
		} else {
			exact = append(exact, annotation)
		}
	}
	slots.Readers = slices.Concat(readersOf(exact), readersOf(wildcards))
	return slots
}

// readersOf gathers the annotations that are read in the same way.
func readersOf(annotations []v1alpha1.ImageAnnotation) (readers []annotationReader) {
	add := func(name, images string) {
		i := slices.IndexFunc(readers, func(r annotationReader) bool { return r.Images == images })
		if i < 0 {
			i = len(readers)
			readers = append(readers, annotationReader{Images: images})
		}
		readers[i].Names.add(name)
	}
	for _, annotation := range annotations {
		add(annotation.Name, celFiles.Fill("imagesIn", annotation))
		if annotation.RepositoryAnnotation != "" {
			add(annotation.RepositoryAnnotation, "value")
		}
	}
	return readers
}

// annotationChange fills the slots of changesImageAnnotation. Annotations is the CEL that gives the annotations in the Pod
// template of the object `o`.
type annotationChange struct {
	Annotations string
	Names       annotationNames
}

// imageAnnotationChanged returns the condition that an update changes an annotation that chooses an image.
func (r *Rule) imageAnnotationChanged() string {
	annotations := r.byKind(func(location templateLocation) string {
		return expr.Optional("o", slices.Concat(location.template, expr.Path{"metadata", "annotations"})) + ".orValue({})"
	})
	return celFiles.Fill("changesImageAnnotation", annotationChange{annotations, namesOf(r.imageAnnotations())})
}
