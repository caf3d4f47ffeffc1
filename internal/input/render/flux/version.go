package flux

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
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
	// isAssumed says that nothing shows the version.
	isAssumed bool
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

var imageTag = regexp.MustCompile(`:(v\d+\.\d+\.\d+)[^/]*$`)

// lastMinors are those of the last Flux 2 that serves each beta version of a HelmRelease or a Kustomization.
var lastMinors = map[string]uint{"v1beta1": 6, "v2beta1": 6, "v1beta2": 7, "v2beta2": 7}

// controller finds a controller among the manifests that `flux bootstrap` commits, or in Flux Operator's FluxInstance.
func (p *planner) controller(name string) (c controller) {
	minor := cmp.Or(lastMinors[p.object.GroupVersionKind().Version], followedMinor)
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
		minor = max(uint(VersionOf(spec.Distribution.Version).Minor()), controllerLags[name])
		text, _ := object.JSON()
		c.settings = string(text)
	}
	c.isAssumed = c.version == nil && c.settings == "" && minor == followedMinor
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

// VersionOf returns the version of Flux that is taken to be installed. For a range it is the first release of the
// newest minor version in it, since only the operator knows which releases exist.
func VersionOf(wanted string) *semver.Version {
	if exact, err := semver.StrictNewVersion(strings.TrimPrefix(wanted, "v")); err == nil {
		return exact
	}
	allowed, err := semver.NewConstraint(wanted)
	for minor := uint64(followedMinor); err == nil && minor > 0; minor-- {
		for release := range uint64(20) {
			if version := semver.New(2, minor, release, "", ""); allowed.Check(version) {
				return version
			}
		}
	}
	return semver.New(2, followedMinor, 0, "", "")
}
