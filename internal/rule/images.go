package rule

import admissionv1 "k8s.io/api/admissionregistration/v1"

// images leaves out a blank image, which a template may have until a trigger fills it in. No Pod can run with one.
var images = admissionv1.Variable{Name: "images", Expression: `((variables.podSpec.?initContainers.orValue([]) + variables.podSpec.?containers.orValue([]) +
  variables.podSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
  variables.podSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue(''))).filter(image, image.trim() != '')`}

// providedVariables returns images, unless the author has a variable of that name.
func (r *Rule) providedVariables() []admissionv1.Variable {
	if !r.Spec.Match.Workloads || r.defines(images.Name) {
		return nil
	}
	return []admissionv1.Variable{images}
}
