package build

import (
	"context"
	"encoding/json"

	"github.com/fluxcd/pkg/apis/meta"
	fluxchart "github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// FluxValues are a HelmRelease's valuesFrom and values.
type FluxValues struct {
	From   []meta.ValuesReference
	Inline json.RawMessage `json:",omitempty"`
	// ConfigMaps and Secrets hold the entries that From names, by the object's name and the key.
	ConfigMaps, Secrets map[string]map[string]string
}

func (v *FluxValues) merge() (map[string]any, error) {
	var inline map[string]any
	if err := yaml.Unmarshal(v.Inline, &inline); err != nil {
		return nil, err
	}
	return fluxchart.ChartValuesFromReferences(context.Background(), logr.Discard(), valuesClient{values: v}, "", inline, v.From...)
}

// valuesClient is the cluster from which Flux's library gets ConfigMaps and Secrets. It calls nothing but Get.
type valuesClient struct {
	client.Client
	values *FluxValues
}

func (c valuesClient) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	var entries map[string]string
	switch object := object.(type) {
	case *corev1.ConfigMap:
		entries = c.values.ConfigMaps[key.Name]
		object.Data = entries
	case *corev1.Secret:
		entries, object.Data = c.values.Secrets[key.Name], map[string][]byte{}
		for name, text := range entries {
			object.Data[name] = []byte(text)
		}
	}
	if entries == nil {
		return apierrors.NewNotFound(corev1.Resource(""), key.Name)
	}
	return nil
}
