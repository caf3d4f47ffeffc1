package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/fluxoperator"
	"github.com/vapmirror/vapmirror/internal/report"
)

// noteClashes finds each unit that reads an object, such as a ConfigMap, of which the root deploys several different
// copies, as when two environments share a folder. The unit was built with only one copy, so it is marked as not
// checked.
func (t *root) noteClashes() {
	versions := map[kinds.Identity][]*deploy.Object{}
	for _, u := range t.units {
		for _, object := range u.objects {
			if !u.superseded {
				id := identify(object)
				versions[id] = append(versions[id], object)
			}
		}
	}
	for _, u := range t.units {
		for id := range u.view.asked {
			all := versions[id]
			if len(all) < 2 || !slices.ContainsFunc(all[1:], func(other *deploy.Object) bool { return !reflect.DeepEqual(settingsOf(all[0]), settingsOf(other)) }) {
				continue
			}
			var files []string
			for _, object := range all {
				files = append(files, object.File)
				u.related = append(u.related, object.Origin)
				for _, edit := range object.Edits {
					u.related = append(u.related, edit.File)
				}
			}
			slices.Sort(files)
			u.gaps = append(u.gaps, report.Gap{
				Grade: report.NotChecked, About: report.AboutUnit, What: u.name,
				Reason: fmt.Sprintf("it reads the %s, which is deployed in different versions (%s); rename one, or give each cluster a folder of its own",
					describe(all[0].Document), strings.Join(slices.Compact(files), ", ")),
			})
		}
	}
}

// settingsOf returns the part of a ConfigMap, a Secret or a source that can change what is built with it.
func settingsOf(object *deploy.Object) []map[string]any {
	var content struct {
		Spec       map[string]any `json:"spec"`
		Data       map[string]any `json:"data"`
		StringData map[string]any `json:"stringData"`
	}
	_ = object.Decode(&content) // The check of that object reports what is wrong with it.
	delete(content.Spec, "interval")
	delete(content.Spec, "timeout")
	return []map[string]any{content.Spec, content.Data, content.StringData}
}

// configureAlike reports whether two copies of an object give the same to a deployer that reads it. Flux labels all that it
// applies, which matters only to the kinds that are picked by their labels.
func configureAlike(a, b *deploy.Object) bool {
	isSelected := a.Kind == kinds.Secrets.Kind || identify(a).Kind == fluxoperator.Providers
	return a == b || a.Equal(b.Document) || !isSelected && reflect.DeepEqual(settingsOf(a), settingsOf(b))
}
