package fluxoperator

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// The annotations that have the operator fill in a part of an object from other objects.
const (
	copyKey       = group + "/copyFrom"
	kubeConfigKey = group + "/convertKubeConfigFrom"
	checksumKey   = group + "/checksumFrom"
)

var checksumSource = regexp.MustCompile(`^((ConfigMap|Secret)/[^/]+/[^/]+)?$`)

// fill does to a generated object what those annotations ask for.
func (p *setPlanner) fill(object *unstructured.Unstructured) error {
	annotations, gvk := object.GetAnnotations(), object.GroupVersionKind()
	if from, found := annotations[copyKey]; found && object.GetAPIVersion() == "v1" {
		if err := p.copyData(object, from); err != nil {
			return err
		}
	}
	if from, found := annotations[kubeConfigKey]; found && gvk == kinds.ConfigMaps.GVK() {
		if err := p.convertKubeConfig(object, from); err != nil {
			return err
		}
	}
	return p.addChecksums(object)
}

func (p *setPlanner) noteUnknown(object *unstructured.Unstructured, cause string, path ...string) {
	id := identify(object)
	p.filled[id] = append(p.filled[id], manifest.Unknown{Path: path, Cause: cause})
}

func checkSourceName(key, from string) error {
	if strings.Count(from, "/") != 1 && !hasStandIn(from) {
		return fmt.Errorf("%s must be NAMESPACE/NAME, and is %q", key, from)
	}
	return nil
}

// copied is the part of a ConfigMap or a Secret that can be copied.
type copied struct {
	Type       string            `json:"type"`
	Data       map[string]string `json:"data"`
	BinaryData map[string]string `json:"binaryData"`
	StringData map[string]string `json:"stringData"`
}

func (p *setPlanner) copyData(object *unstructured.Unstructured, from string) error {
	gvk := object.GroupVersionKind()
	isSecret := gvk == kinds.Secrets.GVK()
	if err := checkSourceName(copyKey, from); err != nil || !isSecret && gvk != kinds.ConfigMaps.GVK() {
		return err
	}
	namespace, name, _ := strings.Cut(from, "/")
	original := p.cluster.Find(gvk.GroupKind(), namespace, name)
	var content copied
	if isReadable := original != nil && original.Decode(&content) == nil; !isReadable {
		p.copyUnknown(object, fmt.Sprintf("the %s %s that it copies, whose data isn't in the repository", gvk.Kind, from))
		return nil
	}
	if isSecret {
		copySecret(object, content)
	} else {
		setEntries(object, "data", content.Data)
		if len(content.BinaryData) > 0 {
			setEntries(object, "binaryData", content.BinaryData)
		}
	}
	p.copyUnknownNotes(object, original)
	return nil
}

// copySecret keeps the Secret's own data beside what is copied, but not its own stringData.
func copySecret(object *unstructured.Unstructured, content copied) {
	if _, hasType := object.Object["type"]; !hasType {
		object.Object["type"] = cmp.Or(content.Type, "Opaque")
	}
	own, _, _ := unstructured.NestedStringMap(object.Object, "data")
	data := map[string]string{}
	maps.Copy(data, own)
	maps.Copy(data, content.Data)
	for key, text := range content.StringData {
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(object.Object, "stringData")
	setEntries(object, "data", data)
}

func setEntries(object *unstructured.Unstructured, field string, entries map[string]string) {
	_ = unstructured.SetNestedStringMap(object.Object, entries, field) // A field at the top can always be set.
}

// copyUnknownNotes notes as unknown in the copy what is unknown in the original.
func (p *setPlanner) copyUnknownNotes(object *unstructured.Unstructured, original *deploy.Object) {
	if original.Rendered == nil {
		return
	}
	for _, unknown := range original.Rendered.Unknown {
		switch path := unknown.Path; {
		case len(path) == 0:
			p.copyUnknown(object, unknown.Cause)
		case path[0] == "stringData":
			p.noteUnknown(object, unknown.Cause, append([]string{"data"}, path[1:]...)...)
		case slices.Contains([]string{"data", "binaryData", "type"}, path[0]):
			p.noteUnknown(object, unknown.Cause, path...)
		}
	}
}

// copyUnknown makes all of an object's data unknown. The stand-in takes the place of the whole map, since a
// Kustomization would take an empty map to mean that a variable isn't set.
func (p *setPlanner) copyUnknown(object *unstructured.Unstructured, cause string) {
	object.Object["data"] = manifest.StandIn
	p.noteUnknown(object, cause, "data")
	if object.GetKind() != kinds.Secrets.Kind {
		return
	}
	delete(object.Object, "stringData")
	if _, hasType := object.Object["type"]; !hasType {
		object.Object["type"] = manifest.StandIn
		p.noteUnknown(object, cause, "type")
	}
}

// convertKubeConfig adds the server and the CA of a kubeconfig. They stay unknown, as findings would quote a Secret.
func (p *setPlanner) convertKubeConfig(object *unstructured.Unstructured, from string) error {
	if err := checkSourceName(kubeConfigKey, from); err != nil {
		return err
	}
	for _, key := range []string{"address", "ca.crt"} {
		_, isSet, _ := unstructured.NestedFieldNoCopy(object.Object, "data", key)
		if !isSet && unstructured.SetNestedField(object.Object, manifest.StandIn, "data", key) == nil {
			p.noteUnknown(object, "the kubeconfig in the Secret "+from, "data", key)
		}
	}
	return nil
}

// addChecksums puts an unknown checksum beside each annotation that asks for one, also in a Pod's template.
func (p *setPlanner) addChecksums(object *unstructured.Unstructured) (err error) {
	eachMap(object.Object, nil, func(path []string, fields map[string]any) {
		from, _ := fields[checksumKey].(string)
		if from == "" || len(path) < 2 || !slices.Equal(path[len(path)-2:], []string{"metadata", "annotations"}) {
			return
		}
		for name := range strings.SplitSeq(from, ",") {
			if !checksumSource.MatchString(strings.TrimSpace(name)) && !hasStandIn(name) {
				err = fmt.Errorf("%s must list ConfigMap/NAMESPACE/NAME or Secret/NAMESPACE/NAME, and has %q", checksumKey, name)
			}
		}
		fields[group+"/checksum"] = "sha256:" + manifest.StandIn
		p.noteUnknown(object, "the checksum of "+from, append(slices.Clip(path), group+"/checksum")...)
	})
	return err
}
