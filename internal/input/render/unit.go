package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/report"
)

// argoHook matches the key of Argo CD's hook annotation, however it is quoted.
var argoHook = regexp.MustCompile(`argocd\.argoproj\.io/hook[^-]`)

// unit is one thing that is deployed on its own.
type unit struct {
	*repository
	name   string
	parent *unit
	// deployer is nil for an overlay or a chart that nothing deploys.
	deployer *deploy.Object
	view     *view
	// anchor is where a finding is shown if no better place is known: at the deployer, or else at the kustomization or
	// the Chart.yaml.
	anchor deploy.Place
	// guessVariables says that a ${VARIABLE} is unknown, unless the plan substitutes it.
	guessVariables bool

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
		if object := u.view.asked[id]; object != nil && object.Origin != "" {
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
	u.runAll(plan.Steps)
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
		settings = slices.Concat(settings, valuesFiles(step.Helm))
	case step.Kustomize != nil:
		if result, err = u.kustomize(*step.Kustomize); err != nil {
			return err
		}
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
		if (!isTest || !u.plan.SkipTests) && (!built.Hook || !u.plan.SkipHooks) {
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

func (r *repository) capabilities(own build.Capabilities) build.Capabilities {
	own.KubeVersion = cmp.Or(own.KubeVersion, r.Version.String())
	if len(own.APIVersions) == 0 {
		own.APIVersions, own.Exact = r.apiVersions, true
	}
	return own
}

// helm and kustomize build each request once, since a root may be followed several times.
func (r *repository) helm(request build.HelmRequest) (*build.Result, error) {
	key, _ := json.Marshal(request) // It holds only plain data.
	request.Capabilities = r.capabilities(request.Capabilities)
	return r.builds.Get(string(key), func() (*build.Result, error) { return r.Builder.Helm(r.ctx, request) })
}

func (r *repository) kustomize(request build.KustomizeRequest) (*build.Result, error) {
	key, _ := json.Marshal(request) // It holds only plain data.
	request.Capabilities = r.capabilities(request.Capabilities)
	return r.builds.Get(string(key), func() (*build.Result, error) { return r.Builder.Kustomize(r.ctx, request) })
}

// fail records a step that gave no objects: as a gap if it only couldn't be built here, and as a document with an error
// if it is at fault.
func (u *unit) fail(step deploy.Step, err error) {
	u.complete = false
	u.consumeInputs(step)
	place, unchecked := u.anchor, false
	if failure, ok := errors.AsType[*build.Error](err); ok {
		u.use(failure.Read)
		if failure.File != "" && (deploy.Within(u.top, failure.File) || u.deployer == nil) {
			place = deploy.Place{File: failure.File, Line: failure.Line}
		}
		if strings.Contains(failure.Message, "external plugins disabled") {
			unchecked = true
			err = fmt.Errorf("it needs a Kustomize plugin, and none is run; pipe the output of kustomize build to vapmirror check (%w)", err)
		}
	} else if failure, ok := errors.AsType[*build.NotFetchedError](err); ok {
		u.use(failure.Read)
		unchecked = true
	} else if failure, ok := errors.AsType[*build.FetchError](err); ok {
		u.use(failure.Read)
		unchecked = true
	} else {
		_, unchecked = errors.AsType[deploy.NotChecked](err)
	}
	message := strings.ReplaceAll(err.Error(), strings.TrimSuffix(u.top, string(filepath.Separator))+string(filepath.Separator), "")
	if unchecked {
		u.gaps = append(u.gaps, report.Gap{Grade: report.NotChecked, About: report.AboutUnit, What: u.name, Reason: message})
		return
	}
	u.addError(place, "it doesn't build: "+message)
}

func (u *unit) addError(place deploy.Place, message string) {
	file := u.shown(place.File)
	rendered := &manifest.Rendered{Unit: u.name, Locate: func(string) (string, int) { return file, place.Line }}
	u.objects = append(u.objects, &deploy.Object{Document: &manifest.Document{File: file, Err: errors.New(message), Rendered: rendered}})
}

// consumeInputs marks as consumed the files that a failed step would have read. Checked by themselves, its patches and
// bases would raise false alarms.
func (u *unit) consumeInputs(step deploy.Step) {
	if step.Helm != nil {
		for _, values := range valuesFiles(step.Helm) {
			u.use(build.Read{Files: []string{values.File}})
		}
	}
	if step.Dir == "" {
		return
	}
	dirs := []string{step.Dir}
	if u.overlayAt(step.Dir) == nil && step.Helm == nil && len(step.Objects) == 0 {
		dirs = append(dirs, u.overlayDirs...)
		dirs = slices.AppendSeq(dirs, maps.Keys(u.raw))
	}
	for _, path := range dirs {
		if deploy.Within(step.Dir, path) {
			u.consumed = slices.AppendSeq(u.consumed, maps.Keys(u.closure(path)))
		}
	}
}
