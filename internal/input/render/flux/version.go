package flux

import (
	"cmp"
	"regexp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
)

// The kinds that show which Flux a cluster runs.
var (
	Deployments = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	Instances   = schema.GroupKind{Group: "fluxcd.controlplane.io", Kind: "FluxInstance"}
)

// controller is one of Flux's controllers, as a cluster runs it.
type controller struct {
	version *version.Version
	// settings is a text that holds its arguments.
	settings string
}

// controllerLags say by how many minor versions each controller's own number is behind Flux's.
var controllerLags = map[string]uint{kustomizeController: 0, helmController: 3}

const (
	kustomizeController, helmController = "kustomize-controller", "helm-controller"
	// followedMinor is that of the Flux 2 which is assumed where a repository doesn't show its own.
	followedMinor = 9
	// latestPatch stands for the patch of a version that names none.
	latestPatch = 999
)

var (
	imageTag    = regexp.MustCompile(`:(v\d+\.\d+\.\d+)[^/]*$`)
	pinnedMinor = regexp.MustCompile(`^[~=v ]*2\.(\d+)`)
)

// controller finds a controller among the manifests that `flux bootstrap` commits, or in Flux Operator's FluxInstance.
func (p *planner) controller(name string) (c controller) {
	minor := uint(followedMinor)
	var deployment appsv1.Deployment
	if object := p.cluster.Find(Deployments, bootstrapSource, name); object != nil && object.Decode(&deployment) == nil {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			for _, argument := range container.Args {
				c.settings += argument + " "
			}
			if tag := imageTag.FindStringSubmatch(container.Image); tag != nil && container.Name == "manager" {
				c.version, _ = version.ParseGeneric(tag[1]) // The pattern has checked it.
			}
		}
	} else if object := p.cluster.Find(Instances, bootstrapSource, "flux"); object != nil {
		spec, _ := specOf[struct {
			Distribution struct {
				Version string `json:"version"`
			} `json:"distribution"`
		}](object) // The check of that object reports what is wrong with it.
		if pinned := pinnedMinor.FindStringSubmatch(spec.Distribution.Version); pinned != nil {
			number, _ := strconv.ParseUint(pinned[1], 10, 8)
			minor = max(uint(number), controllerLags[name])
		}
		text, _ := object.JSON()
		c.settings = string(text)
	}
	c.version = cmp.Or(c.version, version.MajorMinor(1, minor-controllerLags[name]).WithPatch(latestPatch))
	return c
}

func (c controller) isAtLeast(minimum string) bool {
	return c.version.AtLeast(version.MustParseGeneric(minimum))
}

// gate returns the value of a feature gate.
func (c controller) gate(name string, byDefault bool) bool {
	all := regexp.MustCompile(`\b`+name+`=(\w+)`).FindAllStringSubmatch(c.settings, -1)
	if len(all) == 0 {
		return byDefault
	}
	enabled, _ := strconv.ParseBool(all[len(all)-1][1])
	return enabled
}
