package fluxoperator

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// cluster holds some objects, and does tasks in the test's own process.
type cluster struct {
	deploy.Cluster
	objects []*deploy.Object
}

func (c cluster) Find(kind schema.GroupKind, namespace, name string) *deploy.Object {
	for _, object := range c.List(kind, namespace) {
		if object.Name == name {
			return object
		}
	}
	return nil
}

func (c cluster) List(kind schema.GroupKind, namespace string) (found []*deploy.Object) {
	for _, object := range c.objects {
		if object.GroupVersionKind().GroupKind() == kind && object.Namespace == namespace {
			found = append(found, object)
		}
	}
	return found
}

func (cluster) Run(task string, input, output any) error {
	if task == patchTask {
		return throughJSON(applyPatches, input, output)
	}
	return throughJSON(generate, input, output)
}

func throughJSON[In, Out any](do func(In) (Out, error), input, output any) error {
	var request In
	data, _ := json.Marshal(input)
	if err := json.Unmarshal(data, &request); err != nil {
		return err
	}
	result, err := do(request)
	if err != nil {
		return err
	}
	data, _ = json.Marshal(result)
	return json.Unmarshal(data, output)
}

// objectsOf reads objects, and notes each text with a stand-in as unknown.
func objectsOf(t *testing.T, text string) (objects []*deploy.Object) {
	for _, document := range manifest.Parse("test.yaml", []byte(text)) {
		var fields any
		require.NoError(t, document.Decode(&fields))
		document.Rendered = &manifest.Rendered{}
		deploy.Rewrite(fields, func(path []string, text string) any {
			if hasStandIn(text) {
				document.Rendered.Unknown = append(document.Rendered.Unknown, manifest.Unknown{Path: path, Cause: "a variable"})
			}
			return text
		})
		objects = append(objects, &deploy.Object{Document: document})
	}
	return objects
}

// outcome is a plan with its objects handled, and its errors sorted by who is at fault.
type outcome struct {
	*deploy.Plan
	objects           []*deploy.Object
	names             []string
	notChecked, fault string
}

func outcomeOf(t *testing.T, plan *deploy.Plan) outcome {
	o := outcome{Plan: plan}
	for _, step := range plan.Steps {
		if _, unchecked := errors.AsType[deploy.NotChecked](step.Err); unchecked {
			o.notChecked += step.Err.Error()
		} else if step.Err != nil {
			o.fault += step.Err.Error()
		}
		for _, built := range step.Objects {
			object := objectsOf(t, string(built.YAML))[0]
			object.Rendered.Applying = plan.Apply
			_, err := plan.Handle(object)
			require.NoError(t, err)
			o.objects, o.names = append(o.objects, object), append(o.names, object.Name)
		}
	}
	return o
}

// planSet plans the ResourceSet ops/my-set with the given spec, in a cluster of the other objects.
func planSet(t *testing.T, spec, others string) outcome {
	set := objectsOf(t, "{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: my-set, namespace: ops}, spec: {"+spec+"}}")[0]
	return outcomeOf(t, PlanResourceSet(cluster{objects: objectsOf(t, others)}, set))
}

func field(t *testing.T, object *deploy.Object, path ...string) (value any) {
	require.NoError(t, object.Decode(&value))
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}
