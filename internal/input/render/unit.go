package render

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/flux"
	"github.com/vapmirror/vapmirror/internal/report"
)

// argoHook matches the key of Argo CD's hook annotation, however it is quoted.
var argoHook = regexp.MustCompile(`argocd\.argoproj\.io/hook[^-]`)

// unit is one thing that is deployed on its own.
type unit struct {
	*repository
	root   *root
	name   string
	parent *unit
	// deployer is nil for an overlay or a chart that nothing deploys.
	deployer *deploy.Object
	view     *view
	// anchor is where a finding is shown if no better place is known: at the deployer, or else at the kustomization or
	// the Chart.yaml.
	anchor deploy.Place
	// lacksParent says that it is an overlay built by itself, or a deployer whose own parent wasn't followed. It then
	// lacks the variables and the patches that a Flux Kustomization would have given it.
	lacksParent bool

	plan        *deploy.Plan
	destination string
	// settings are the places that configure the unit, the most specific first.
	settings []deploy.Place
	objects  []*deploy.Object
	gaps     []report.Gap
	// read are the files that the build used. consumed are the files and folders that are checked through this unit,
	// and so not by themselves.
	read, consumed []string
	// related are files that the unit didn't read, but that could affect it: they hold another copy of its deployer, or
	// of an object that configures it.
	related []string
	// complete says that every step was built, and superseded that a unit below deploys the same again.
	complete, superseded bool
	// isReached says that the change under check may affect it, and depth how much of it was built.
	isReached bool
	depth     depth
	// needsValues says that it is a chart which doesn't render with the values that it has.
	needsValues bool
}

func (u *unit) build(plan *deploy.Plan) {
	u.plan, u.destination, u.complete, u.read = plan, plan.Destination, true, plan.Read
	if u.parent != nil {
		u.destination = cmp.Or(plan.Destination, u.parent.destination)
	}
	for _, file := range plan.Read {
		u.settings = append(u.settings, deploy.Place{File: file})
	}
	if u.deployer != nil {
		u.settings = slices.Concat(u.settings, u.deployer.Edits, []deploy.Place{u.anchor})
	}
	for _, id := range slices.SortedFunc(maps.Keys(u.view.asked), func(a, b kinds.Identity) int { return cmp.Compare(a.Kind.Kind+a.Name, b.Kind.Kind+b.Name) }) {
		object := u.view.asked[id]
		if object != nil && (id.Kind == flux.Deployments || id.Kind == flux.Instances) { // It only shows Flux's version.
			u.related = append(u.related, object.Origin)
		} else if object != nil && object.Origin != "" {
			u.settings = append(u.settings, u.placeOf(object))
			// A generator made the object from other files.
			if o := u.overlayAt(filepath.Dir(object.Origin)); o != nil && o.file == object.Origin {
				u.settings = append(u.settings, u.ownEdits(o)...)
			}
		}
	}
	for _, what := range plan.LeftOut {
		u.gaps = append(u.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutState, What: u.name, Reason: "it was rendered without " + what})
	}
	u.isReached = u.reach.reaches(u)
	u.depth = u.reach.depthOf(u)
	if u.depth == nothing {
		u.putOff()
		return
	}
	u.runAll(plan.Steps)
	u.isReached = u.isReached || u.reach.reaches(u) || u.reach != nil && u.mayMissChange() // The build may have read more than it named.
	if u.complete && len(u.objects) == 0 {
		u.gaps = append(u.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: u.name, Reason: "it gives no object with these settings"})
	}
	if plan.LastWins {
		last := deployed{}
		last.add(u.objects)
		u.objects = slices.DeleteFunc(u.objects, func(o *deploy.Object) bool { return o.Name != "" && last[identify(o)] != o })
	}
}

func (u *unit) runAll(steps []deploy.Step) {
	for _, step := range steps {
		var others []deploy.Step
		err := u.run(step)
		if err != nil && step.Instead != nil {
			others = step.Instead(err)
		}
		if err != nil && others == nil {
			u.fail(step, err)
		}
		u.runAll(others)
	}
}

func (u *unit) run(step deploy.Step) error {
	result, other, err := &build.Result{Objects: step.Objects}, (*build.Result)(nil), step.Err
	var edits map[string][]deploy.Place
	settings := u.settings
	switch {
	case step.Helm != nil:
		if result, other, err = u.helmWithUnknowns(*step.Helm); err != nil {
			return err
		}
		u.useValues(step.Helm)
		u.noteAssumptions(result.Notes, step.Helm.Capabilities, !step.Helm.Upgrades)
		settings = slices.Concat(settings, valuesFiles(step.Helm))
	case step.Kustomize != nil:
		if result, err = u.kustomizeTo(u.depth, *step.Kustomize); err != nil {
			return err
		}
		u.noteAssumptions(result.Notes, step.Kustomize.Capabilities, true)
		edits = u.editsByOrigin(append([]string{step.Dir}, result.Dirs...))
	}
	u.use(result.Read)
	for _, built := range step.Objects {
		if file, err := deploy.Resolve(u.top, built.File); err == nil {
			u.use(build.Read{Files: []string{built.File, file}})
		}
	}
	for i, built := range result.Objects {
		var variant []byte
		if other != nil {
			variant = other.Objects[i].YAML
		}
		// Argo CD ignores Helm's annotation on a hook of its own.
		isTest := built.Test && !argoHook.Match(built.YAML)
		runs := len(built.Events) == 0 || slices.ContainsFunc(built.Events, func(event string) bool { return !slices.Contains(u.plan.SkipEvents, event) })
		if runs && (!isTest || !u.plan.SkipTests) {
			u.add(built, variant, slices.Concat(settings, edits[built.File]))
		}
	}
	return err
}

func (u *unit) use(read build.Read) {
	u.read = append(u.read, read.Files...)
	u.consumed = append(u.consumed, read.Dirs...)
	for _, file := range read.Files {
		// Helm loads every file in a chart's folder, also the manifests that merely lie there.
		if chart := u.chartAround(file); chart == "" || !slices.Contains(read.Dirs, chart) || u.overlayAt(chart) != nil && u.closure(chart)[file] {
			u.consumed = append(u.consumed, file)
		}
	}
}

// useValues consumes a release's files of values, also those in the chart's folder.
func (u *unit) useValues(request *build.HelmRequest) {
	for _, values := range valuesFiles(request) {
		u.consumed = append(u.consumed, values.File)
	}
}

// valuesFiles lists a release's files of values, the one that wins first.
func valuesFiles(request *build.HelmRequest) (places []deploy.Place) {
	for _, values := range slices.Backward(slices.Concat(request.DefaultValues, request.Values)) {
		if values.File != "" {
			places = append(places, deploy.Place{File: values.File})
		}
	}
	if request.Chart.Path != "" {
		places = append(places, deploy.Place{File: filepath.Join(request.Chart.Path, "values.yaml")})
	}
	return places
}
