package rule

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// injectedName is the variable that holds the images which annotations choose.
const injectedName = "_injected"

// images leaves out a blank image, which a template may have until a trigger fills it in. No Pod can run with one.
var images = admissionv1.Variable{Name: "images", Expression: `((variables.podSpec.?initContainers.orValue([]) + variables.podSpec.?containers.orValue([]) +
  variables.podSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
  variables.podSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue('')) + variables.` + injectedName + `).filter(image, image.trim() != '')`}

// providedVariables returns images and what it needs, unless the author has a variable of that name.
func (r *Rule) providedVariables() []admissionv1.Variable {
	if !r.Spec.Match.Workloads || r.defines(images.Name) {
		return nil
	}
	return []admissionv1.Variable{variable(injectedName, r.injected()), images}
}

// withoutInjected hides that variables read a Pod's annotations to find its images. An update that changes any other
// annotation, as a restart does, must not count as a change of the images; see imageAnnotationChanged.
func withoutInjected(variables []admissionv1.Variable) []admissionv1.Variable {
	return slices.DeleteFunc(variables, func(v admissionv1.Variable) bool { return v.Name == injectedName })
}

// injected returns the CEL of the images that annotations choose. A map has no order, so what is found is put in
// that of the names. CEL can't flatten a list, so each annotation gives its images as lines of text.
// Nothing is injected into a Pod that exists, and there an annotation must not pass for an image that it already has.
func (r *Rule) injected() string {
	annotations := r.imageAnnotations()
	names := namesOf(annotations)
	return fmt.Sprintf(`!variables.podMetadata.?annotations.hasValue() || request.operation == 'UPDATE' && `+isPod+` ? [] :
[dyn(variables.podMetadata.annotations)].map(given,
[%s].map(names,
[given.filter(name, name in names || name.matches(%s))].map(found, size(found) == 0 ? [] :
(names.filter(name, name in found) + found.filter(name, !(name in names))).map(name, [string(given[name])].map(value,
  value.trim() == '' ? '' :
  %s)[0]).join('\n').split('\n'))[0])[0])[0]`, expr.List(names.exact), expr.Quote(wildcardSyntax(names.wildcards...)), imagesByName(annotations))
}

// imagesByName returns the CEL that gives the images of the annotation `name`, whose value is `value`.
// A name that is written out counts before one with a *.
func imagesByName(annotations []v1alpha1.ImageAnnotation) string {
	var branches []string
	for _, annotation := range annotations {
		if annotation.Holds == v1alpha1.HoldsTag && annotation.RepositoryAnnotation != "" { // The tag's annotation gives the image of the two.
			branches = append(branches, fmt.Sprintf("name == %s && given[?%s].orValue('').trim() != '' ? ''",
				expr.Quote(annotation.RepositoryAnnotation), expr.Quote(annotation.Name)))
		}
	}
	hasWildcard := func(a v1alpha1.ImageAnnotation) bool { return strings.Contains(a.Name, "*") }
	branches = append(branches, byReader(slices.DeleteFunc(slices.Clone(annotations), hasWildcard))...)
	branches = append(branches, byReader(slices.DeleteFunc(slices.Clone(annotations), func(a v1alpha1.ImageAnnotation) bool { return !hasWildcard(a) }))...)
	return strings.Join(append(branches, "value"), " :\n  ")
}

// byReader returns a branch of a conditional for each way in which some of the annotations are read.
func byReader(annotations []v1alpha1.ImageAnnotation) (branches []string) {
	var readers []string
	readBy := map[string][]v1alpha1.ImageAnnotation{}
	add := func(name, reader string) {
		if readBy[reader] == nil {
			readers = append(readers, reader)
		}
		readBy[reader] = append(readBy[reader], v1alpha1.ImageAnnotation{Name: name})
	}
	for _, annotation := range annotations {
		add(annotation.Name, imagesIn(annotation))
		if annotation.RepositoryAnnotation != "" {
			add(annotation.RepositoryAnnotation, "value")
		}
	}
	for _, reader := range readers {
		branches = append(branches, namesOf(readBy[reader]).haveName()+" ? "+reader)
	}
	return branches
}

// unknownImage stands for an image that can't be worked out. It has spaces, so it can't be read as an image, and it holds
// the value, so that another value is another key.
const (
	unknownImagePrefix = "'the annotation '"
	unknownImage       = unknownImagePrefix + ` + name + ': ' + value.replace('\n', ' ')`
)

// imagesInJSON reads field names in any case, as Go's decoder does. It gives up on a letter or a slash that is written
// by its number, and on a patch of the image, which could copy it from anywhere.
var imagesInJSON = "(value.matches(" + expr.Quote(`(?i)\\u00(2f|[4-7])|"path"\s*:\s*"(\\.|[^"\\])*\\?/image"`) + ") ? " + unknownImage + " :\n" +
	"    value.findAll(" + expr.Quote(`(?i)"(image|reference)"\s*:\s*"[^"]*"`) + `).map(field, field.split('"')[3]).join('\n'))`

// imagesIn returns the CEL that gives the images of one annotation.
func imagesIn(annotation v1alpha1.ImageAnnotation) string {
	reader := "value"
	switch annotation.Holds {
	case v1alpha1.HoldsTag:
		repository := expr.Quote(annotation.Repository)
		if annotation.RepositoryAnnotation != "" {
			repository = "string(given[?" + expr.Quote(annotation.RepositoryAnnotation) + "].orValue(" + repository + "))"
		}
		reader = repository + " + ':' + value"
	case v1alpha1.HoldsJSON:
		reader = imagesInJSON
	case v1alpha1.HoldsOther:
		reader = unknownImage
	}
	if len(annotation.Ignore) == 0 {
		return reader
	}
	isIgnored := "value in " + expr.Inline(annotation.Ignore)
	if annotation.RepositoryAnnotation != "" {
		isIgnored += " && !(" + expr.Quote(annotation.RepositoryAnnotation) + " in given)"
	}
	return "(" + isIgnored + " ? '' : " + reader + ")"
}

// haveName returns the CEL that says whether `name` is among the names.
func (n annotationNames) haveName() string {
	var tests []string
	if len(n.exact) > 0 {
		tests = append(tests, "name in "+expr.List(n.exact))
	}
	if len(n.wildcards) > 0 {
		tests = append(tests, "name.matches("+expr.Quote(wildcardSyntax(n.wildcards...))+")")
	}
	return strings.Join(tests, " || ")
}

// imageAnnotationChanged returns the condition that an update changes an annotation that chooses an image.
func (r *Rule) imageAnnotationChanged() string {
	annotations := r.byKind(func(location templateLocation) string {
		return expr.Optional("o", slices.Concat(location.template, expr.Path{"metadata", "annotations"})) + ".orValue({})"
	})
	return "[[dyn(object), dyn(oldObject)].map(o,\n" + annotations + `)].exists(both, both[0] != both[1] &&
  both.exists(given, given.exists(name, both[0][?name] != both[1][?name] && (` + namesOf(r.imageAnnotations()).haveName() + "))))"
}
