package argo

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

const (
	defaultNamespace = "argocd"
	settingsName     = "argocd-cm"
	globbingKey      = "applicationsetcontroller.enable.new.git.file.globbing"
)

// The settings are found as text, since they may be in a ConfigMap, a patch, a generator's literals, a chart's values,
// an ArgoCD resource, or a text inside any of those.
var (
	comment       = regexp.MustCompile(`(?m)(^|\s)#.*`)
	buildOptions  = regexp.MustCompile(`kustomize\\*\.buildOptions|kustomizeBuildOptions`)
	noRestriction = regexp.MustCompile(`--load[-_]restrictor[\s=]+(LoadRestrictionsNone|none)`)
	newGlobbing   = regexp.MustCompile(regexp.QuoteMeta(globbingKey) + `["']?\s*[:=]\s*["']?true`)
)

// installation is what the repository and the state show of Argo CD's own settings.
type installation struct {
	// shown says that some settings were found, so that what they don't change has its default.
	shown bool
	// namespaces are those in which Argo CD is installed, and files say so.
	namespaces, files []string
	// unrestricted says that a kustomization may read any file, and unrestrictedBy are the files that say so.
	unrestricted   bool
	unrestrictedBy []string
	// newGlobbing says that a git generator's * stops at a slash, and newGlobbingBy are the files that say so.
	newGlobbing   bool
	newGlobbingBy []string
}

// installationOf returns the settings that count for an Application or an ApplicationSet in a namespace.
func installationOf(cluster deploy.Cluster, namespace string) installation {
	installed := deploy.Once(cluster, "Argo CD's settings", func() installation { return writtenInstallation(cluster) })
	installed.namespaces = slices.Clone(installed.namespaces)
	for _, home := range slices.Compact([]string{cmp.Or(namespace, defaultNamespace), defaultNamespace}) {
		if data, found := configMap(cluster, home, settingsName); found {
			installed.shown = true
			installed.namespaces = append(installed.namespaces, home)
			installed.unrestricted = installed.unrestricted || noRestriction.MatchString(data["kustomize.buildOptions"])
			break
		}
	}
	return installed
}

func configMap(cluster deploy.Cluster, namespace, name string) (data map[string]string, found bool) {
	var content struct {
		Data map[string]string `json:"data"`
	}
	object := cluster.Find(kinds.ConfigMaps.GroupKind(), namespace, name)
	found = object != nil && object.Decode(&content) == nil
	return content.Data, found
}

func writtenInstallation(cluster deploy.Cluster) (installed installation) {
	texts := cluster.Search(settingsName, "ArgoCD", "uildOptions", globbingKey)
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		text := comment.ReplaceAllString(string(texts[file]), "")
		if buildOptions.MatchString(text) {
			installed.shown = true
			if noRestriction.MatchString(text) {
				installed.unrestricted, installed.unrestrictedBy = true, append(installed.unrestrictedBy, file)
			}
		}
		if newGlobbing.MatchString(text) {
			installed.newGlobbing, installed.newGlobbingBy = true, append(installed.newGlobbingBy, file)
		}
		for _, document := range manifest.Parse(file, texts[file]) {
			if !isInstallation(document) {
				continue
			}
			installed.shown = true
			if document.Namespace != "" {
				installed.namespaces, installed.files = append(installed.namespaces, document.Namespace), append(installed.files, file)
			}
		}
	}
	return installed
}

func isInstallation(document *manifest.Document) bool {
	return document.Kind == kinds.ConfigMaps.Kind && document.Name == settingsName ||
		document.Kind == "ArgoCD" && strings.HasPrefix(document.APIVersion, Applications.Group+"/")
}

// runsIn reports whether Argo CD is known to run in a namespace, or is usually installed there.
func (i installation) runsIn(namespace string) bool {
	return slices.Contains([]string{"", defaultNamespace, "openshift-gitops"}, namespace) || slices.Contains(i.namespaces, namespace)
}

// home returns the namespace of the Argo CD that handles an object in a namespace.
func (i installation) home(namespace string) string {
	if i.runsIn(namespace) || len(i.namespaces) == 0 {
		return cmp.Or(namespace, defaultNamespace)
	}
	return i.namespaces[len(i.namespaces)-1]
}

// IsSetting reports whether a line may hold one of the settings that change how every Application is rendered.
func IsSetting(line string) bool {
	return strings.Contains(line, "uildOptions") || strings.Contains(line, "-restrictor") || strings.Contains(line, globbingKey)
}
