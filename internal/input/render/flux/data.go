package flux

import (
	"encoding/base64"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// dataReference names a ConfigMap or a Secret, in substituteFrom or valuesFrom.
type dataReference struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Optional bool   `json:"optional"`
}

// value is one entry of a ConfigMap or a Secret. If cause is set, the text holds a stand-in.
type value struct {
	text, cause string
}

// data returns the entries of a ConfigMap or a Secret, or nil if the cluster would have none of that name.
func (p *planner) data(ref dataReference) map[string]value {
	object := p.cluster.Find(schema.GroupKind{Kind: ref.Kind}, p.object.Namespace, ref.Name)
	var content struct {
		Data       map[string]string `json:"data"`
		StringData map[string]string `json:"stringData"`
	}
	if object == nil || object.Decode(&content) != nil { // The check of that object reports what is wrong with it.
		return nil
	}
	entries := map[string]value{}
	add := func(field, key, text string) {
		entries[key] = value{text, strings.Join(object.Causes(field, key), " and ")}
	}
	for key, text := range content.Data {
		if decoded, err := base64.StdEncoding.DecodeString(text); ref.Kind == "Secret" && err == nil {
			text = string(decoded)
		}
		add("data", key, text)
	}
	for key, text := range content.StringData {
		add("stringData", key, text)
	}
	return entries
}

func (r dataReference) absent() string {
	return fmt.Sprintf("the %s %s, which isn't in the repository", r.Kind, r.Name)
}
