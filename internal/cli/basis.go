package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// basisFlags say which state and which candidate policies a verdict rests on.
type basisFlags struct {
	policies, state, mirrors []string
	version                  versionFlag
	maxAge                   time.Duration
	half                     *choice
	rendering                rule.Options
	secrets                  *localSecrets
	kube                     *kubeFlags
	// usedDefault says that policies holds the default folder, since -p was not given.
	usedDefault bool
	// given are the documents of --state and -p, once they are read.
	given []*manifest.Document
	// policyDocuments and fetched are kept for a run that builds several evaluators, since stdin can be read only once
	// and an inventory should be asked only once.
	policyDocuments []*manifest.Document
	fetched         *preflight.Options
}

func addBasisFlags(command *cobra.Command) *basisFlags {
	f := &basisFlags{kube: addKubeFlags(command), half: addHalf(command), secrets: addSecretFlags(command), rendering: rule.Options{Pipeline: true}}
	flags := command.Flags()
	flags.StringArrayVarP(&f.policies, "policy", "p", nil, "a file or folder of rules, policies, bindings, params and waivers that are not installed yet, or bundle:NAME; repeatable")
	flags.StringArrayVar(&f.state, "state", nil, "a file or folder of what the cluster holds: a snapshot, or manifests such as the output of kubectl get -o yaml; repeatable")
	flags.StringArrayVar(&f.mirrors, "mirror", nil, "an InventoryMirror whose inventory is asked now, in place of its list; repeatable")
	addMaxAge(command, &f.maxAge)
	addVersion(command, &f.version)
	addOperatorNamespace(command, &f.rendering.OperatorNamespace)
	return f
}

func (f *basisFlags) loadState(loader *manifest.Loader) (cluster.State, error) {
	state, documents, err := loadState(loader, f.state)
	f.given = append(f.given, documents...)
	return state, err
}

func loadState(loader *manifest.Loader, paths []string) (cluster.State, []*manifest.Document, error) {
	documents, err := loader.LoadValid(paths...)
	if err != nil {
		return nil, nil, err
	}
	if len(documents) == 0 {
		return nil, nil, fmt.Errorf("--state %s holds no object", strings.Join(paths, ", "))
	}
	state, err := cluster.FromDocuments(documents, time.Now())
	if err != nil {
		return nil, nil, err
	}
	return state, documents, cluster.RequireWhole(documents)
}

// evaluator completes the options with the candidates, and the inventories that were to be asked.
func (f *basisFlags) evaluator(ctx context.Context, loader *manifest.Loader, options preflight.Options) (*preflight.Evaluator, error) {
	options.Version, options.Half, options.MaxAge = f.version.Minor, v1alpha1.Half(f.half.value), f.maxAge
	documents, err := f.candidates(loader)
	if err != nil {
		return nil, err
	}
	if options.Unread, err = f.policyPrograms(); err != nil {
		return nil, err
	}
	version, err := preflight.ChooseVersion(options.Version, options.State)
	if err != nil {
		return nil, err
	}
	if options.Rules, options.Documents, err = rule.Extract(documents, version); err != nil {
		return nil, err
	}
	if len(f.policies) > 0 && len(options.Rules)+len(options.Documents) == 0 {
		return nil, errors.New("--policy: no manifests were found")
	}
	if options.Rendering = f.rendering; options.Half == v1alpha1.HalfSelfContained {
		return preflight.New(ctx, options)
	}
	if f.fetched == nil {
		fetched := &preflight.Options{}
		if len(f.mirrors) > 0 {
			if err := f.addMirrors(ctx, loader, fetched); err != nil {
				return nil, err
			}
		}
		f.fetched = fetched
	}
	options.Lists, options.Mirrors, options.RequireLists = slices.Clone(f.fetched.Lists), f.fetched.Mirrors, true
	return preflight.New(ctx, options)
}

// candidates returns the documents of -p.
func (f *basisFlags) candidates(loader *manifest.Loader) (documents []*manifest.Document, err error) {
	if f.policyDocuments == nil {
		f.policyDocuments, err = loadPolicies(loader, f.policies)
		f.given = append(f.given, f.policyDocuments...)
	}
	return f.policyDocuments, err
}

// policyPrograms returns a gap for each policy in Rego or WebAssembly that lies in the folders of -p.
func (f *basisFlags) policyPrograms() (gaps []report.Gap, err error) {
	grade := report.NotChecked
	if f.usedDefault { // That folder is also conftest's, and nobody asked us to run what it keeps there.
		grade = report.LeftOut
	}
	folders := slices.DeleteFunc(slices.Clone(f.policies), func(source string) bool {
		info, err := os.Stat(source)
		return err != nil || !info.IsDir()
	})
	// With every file ignored, the loader only names them.
	found, err := (&manifest.Loader{}).LoadExcept(func(string) bool { return true }, folders...)
	if err != nil {
		return nil, err
	}
	for _, skipped := range found.Skipped {
		if slices.Contains([]string{".rego", ".wasm"}, strings.ToLower(filepath.Ext(skipped.File))) {
			gaps = append(gaps, report.Gap{Grade: grade, About: report.AboutPolicy, What: skipped.File, Reason: preflight.OtherEngine})
		}
	}
	return gaps, nil
}

// addMirrors asks each inventory that has a URL. Those inside the cluster are left to the evaluator, which reads the state.
func (f *basisFlags) addMirrors(ctx context.Context, loader *manifest.Loader, options *preflight.Options) error {
	mirrors, documents, err := loadMirrors(ctx, loader, f.mirrors)
	if err != nil {
		return err
	}
	for _, m := range mirrors {
		if isInCluster(m) {
			if i := slices.IndexFunc(documents, func(d *manifest.Document) bool { return preflight.MayBeEntry(m, d) }); i >= 0 {
				return documents[i].Errorf("", "%s %s would not count for the mirror %s in a file of --mirror; move it to the input or to --state", documents[i].Kind, documents[i].Name, m.Name)
			}
			options.Mirrors = append(options.Mirrors, m)
			continue
		}
		list := listOf(m, f.rendering.OperatorNamespace)
		if list.Spec, err = preflight.FetchURL(ctx, m, f.secrets); err != nil {
			return err
		}
		options.Lists = append(options.Lists, list)
	}
	return nil
}

// isCutShort recognizes a document of one of the groups that ends before its name, perhaps in the middle
// of its kind. Code that picks documents by their kind would pass over it.
func isCutShort(document *manifest.Document, groups ...string) bool {
	return document.Name == "" && slices.Contains(groups, document.GroupVersionKind().Group)
}

// recordInputs adds to a report the files that were given as policies or state and hold no manifest.
func recordInputs(r *report.Report, loader *manifest.Loader) {
	for _, file := range loader.PassedOver() {
		r.Record(report.Gap{Grade: report.LeftOut, About: report.AboutState, What: file, Reason: "it lies among the policies or the state, and holds no manifest"})
	}
}
