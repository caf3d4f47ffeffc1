package fluxoperator

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

const (
	reconcileKey = group + "/reconcile"
	forceKey     = group + "/force"
)

type resourceSet struct {
	templates
	Steps          []step              `json:"steps"`
	Inputs         []values            `json:"inputs"`
	InputsFrom     []providerReference `json:"inputsFrom"`
	InputStrategy  strategy            `json:"inputStrategy"`
	CommonMetadata metadata            `json:"commonMetadata"`
}

type templates struct {
	Resources         []json.RawMessage `json:"resources"`
	ResourcesTemplate string            `json:"resourcesTemplate"`
}

func (t templates) isEmpty() bool { return len(t.Resources) == 0 && t.ResourcesTemplate == "" }

// step is a group of templates. A ResourceSet without steps has one, with no name.
type step struct {
	templates
	Name string `json:"name"`
}

func (r resourceSet) steps() ([]step, error) {
	if len(r.Steps) == 0 {
		return []step{{templates: r.templates}}, nil
	}
	if !r.isEmpty() {
		return nil, errors.New("it has steps, so it can't have resources or a resourcesTemplate of its own")
	}
	if i := slices.IndexFunc(r.Steps, step.isEmpty); i >= 0 {
		return nil, fmt.Errorf("the step %q has neither resources nor a resourcesTemplate", r.Steps[i].Name)
	}
	return r.Steps, nil
}

// setPlanner plans one ResourceSet.
type setPlanner struct {
	*deploy.Plan
	cluster deploy.Cluster
	object  *deploy.Object
	// filled holds the unknown values that the operator fills into each generated object.
	filled map[kinds.Identity][]manifest.Unknown
}

// PlanResourceSet returns the objects that a ResourceSet generates. One that is paused is planned too, since it deploys
// them as soon as it is resumed.
func PlanResourceSet(cluster deploy.Cluster, object *deploy.Object) *deploy.Plan {
	p := &setPlanner{Plan: newPlan(), cluster: cluster, object: object, filled: map[kinds.Identity][]manifest.Unknown{}}
	p.Apply.Force = strings.EqualFold(metadataOf(object).Annotations[forceKey], "enabled")
	p.Handle = p.handle
	if err := p.plan(); err != nil {
		p.Steps = append(p.Steps, deploy.Step{Err: err})
	}
	return p.Plan
}

func (p *setPlanner) plan() error {
	spec, err := specOf[resourceSet](p.object)
	if err != nil {
		return err
	}
	steps, err := spec.steps()
	if err != nil {
		return err
	}
	found, err := p.providers(spec.InputsFrom)
	if err != nil {
		return err
	}
	if len(found.unknown) > 0 {
		p.Steps = append(p.Steps, deploy.Step{Err: deploy.NotCheckedf(
			"it takes inputs from %s; to check its templates, pipe in what `flux-operator build resourceset --inputs-from` prints for sample inputs",
			strings.Join(found.unknown, " and "))})
	}
	own := provider{Kind: ResourceSets.Kind, Namespace: p.object.Namespace, Name: p.object.Name, Inputs: spec.Inputs}
	request := generateRequest{
		Steps: steps, Strategy: spec.InputStrategy, Providers: append([]provider{own}, found.static...),
		NeedsInputs: len(spec.InputsFrom) > 0, Partial: len(found.unknown) > 0,
	}
	var result generated
	if err := p.cluster.Run(generateTask, request, &result); err != nil {
		return err
	}
	p.Unknown, p.LeftOut = found.causes(result, p.object.Causes()), result.Omitted
	if len(result.Undecided) > 0 {
		p.Steps = append(p.Steps, deploy.Step{Err: deploy.NotCheckedf(
			"what it generates depends on %s (%s); %s", strings.Join(p.causes(), " or "), result.Undecided[0], setTheVariable)})
	}
	for _, object := range result.Objects {
		ownedBy(p.object, "resourceset."+group).addTo(object)
		spec.CommonMetadata.addTo(object)
		if err := p.fill(object); err != nil {
			return fmt.Errorf("%s: %w", describe(object), err)
		}
	}
	p.Steps = append(p.Steps, stepOf(result.Objects))
	return nil
}

// causes says where the stand-ins in the templates and their inputs come from.
func (p *setPlanner) causes() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.object.Causes(), p.Unknown))))
}

func (p *setPlanner) handle(object *deploy.Object) (skipped string, err error) {
	own, gvk := metadataOf(object), object.GroupVersionKind()
	if strings.EqualFold(own.Annotations[forceKey], "enabled") || strings.EqualFold(own.Labels[forceKey], "enabled") {
		object.Rendered.Force = true
	}
	object.Rendered.LenientFields = losesUnknownFields(gvk)
	markUnknownKeys(object, p.causes())
	for _, unknown := range p.filled[kinds.Identity{Kind: gvk.GroupKind(), Namespace: object.Namespace, Name: object.Name}] {
		markUnknown(object, unknown)
	}
	return "", nil
}

// losesUnknownFields reports whether the operator passes a kind through its Go type before it applies it.
func losesUnknownFields(gvk schema.GroupVersionKind) bool {
	return scheme.Scheme.Recognizes(gvk) && gvk.Kind != "Role" && gvk.Kind != "ClusterRole"
}
