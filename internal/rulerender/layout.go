package rulerender

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

const (
	kustomization = "kustomization.yaml"
	// plainSuffix keeps a plain policy's file apart from that of a rule, whose name has no dot.
	plainSuffix = ".policy.yaml"
)

// otherKustomizations are the other names that Kustomize reads. It refuses a folder that has two.
var otherKustomizations = []string{"kustomization.yml", "Kustomization"}

// layOut returns, by its name, the content of a file for each unit and of a kustomization that lists them.
func layOut(output *Output) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, unit := range output.Units {
		objects := unit.Objects()
		if len(objects) == 0 {
			continue
		}
		for _, object := range objects {
			pruneLast(object)
		}
		if err := addFile(files, unit.fileName(), objects); err != nil {
			return nil, err
		}
	}
	index := map[string]any{
		"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization",
		"resources": append([]string{}, slices.Sorted(maps.Keys(files))...),
	}
	return files, addFile(files, kustomization, []map[string]any{index})
}

func addFile[T any](files map[string][]byte, name string, objects []T) error {
	text := bytes.NewBufferString(header(name) + "\n")
	err := yamlout.Write(text, objects)
	files[name] = text.Bytes()
	return err
}

func (u Unit) fileName() string {
	switch {
	case u.Rule == nil:
		return u.Name + plainSuffix
	case u.Name+".yaml" == kustomization:
		return u.Name + ".rule.yaml"
	default:
		return u.Name + ".yaml"
	}
}

// pruneLast makes Argo CD delete an object only after it has applied the others, as Flux and kubectl always do.
// Otherwise nothing would judge a renamed lookup's keys for a moment.
func pruneLast(object cache.Object) {
	const annotation = "argocd.argoproj.io/sync-options"
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	if !strings.Contains(annotations[annotation], "PruneLast=") {
		annotations[annotation] = strings.TrimPrefix(annotations[annotation]+",PruneLast=true", ",")
	}
	object.SetAnnotations(annotations)
}
