package references

import "slices"

// podIndex finds the Pods and Pod templates of one namespace by their labels, so that a Service isn't compared with each.
type podIndex struct {
	all     []*podView
	byLabel map[label][]*podView
	// partlyUnknown holds, by a label's key, the Pods whose value for that label has unknown parts.
	partlyUnknown map[string][]*podView
}

type label struct {
	key, value string
}

func newPodIndex() *podIndex {
	return &podIndex{byLabel: map[label][]*podView{}, partlyUnknown: map[string][]*podView{}}
}

func (x *podIndex) add(pods ...*podView) {
	for _, pod := range pods {
		x.all = append(x.all, pod)
		for key, value := range pod.labels {
			if hasUnknownPart(value) {
				x.partlyUnknown[key] = append(x.partlyUnknown[key], pod)
			} else {
				x.byLabel[label{key, value}] = append(x.byLabel[label{key, value}], pod)
			}
		}
	}
}

// selected returns the Pods that may have all the wanted labels. A nil index holds none.
func (x *podIndex) selected(wanted map[string]string) (pods []*podView) {
	if x == nil {
		return nil
	}
	exact, partlyUnknown := x.all, []*podView(nil)
	for key, value := range wanted {
		if e, v := x.byLabel[label{key, value}], x.partlyUnknown[key]; len(e)+len(v) < len(exact)+len(partlyUnknown) {
			exact, partlyUnknown = e, v
		}
	}
	return slices.DeleteFunc(slices.Concat(exact, partlyUnknown), func(pod *podView) bool { return !pod.mayHave(wanted) })
}
