package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// injectors are the annotations from which common injectors take an image. docs/rules/lookups.md lists them.
var injectors = []v1alpha1.ImageAnnotation{
	{Name: "sidecar.istio.io/proxyImage"},
	// Istio appends this to the tag, so another value could add a digest.
	{Name: "sidecar.istio.io/proxyImageType", Holds: v1alpha1.HoldsOther, Ignore: []string{"default", "debug", "distroless"}},
	{Name: "sidecar.istio.io/userVolume", Holds: v1alpha1.HoldsJSON},
	{Name: "proxy.istio.io/overrides", Holds: v1alpha1.HoldsJSON},

	linkerd("proxy-version", "proxy-image", "proxy"),
	linkerd("init-image-version", "init-image", "proxy-init"),
	linkerd("debug-image-version", "debug-image", "debug"),

	{Name: "vault.hashicorp.com/agent-image"},
	{Name: "vault.hashicorp.com/agent-json-patch", Holds: v1alpha1.HoldsJSON},
	{Name: "vault.hashicorp.com/agent-init-json-patch", Holds: v1alpha1.HoldsJSON},
	{Name: "openbao.org/agent-image"},
	{Name: "openbao.org/agent-json-patch", Holds: v1alpha1.HoldsJSON},
	{Name: "openbao.org/agent-init-json-patch", Holds: v1alpha1.HoldsJSON},
	{Name: "consul.hashicorp.com/consul-sidecar-user-volume", Holds: v1alpha1.HoldsJSON},

	{Name: "vault.security.banzaicloud.io/vault-image"},
	{Name: "vault.security.banzaicloud.io/vault-env-image"},
	{Name: "vault.security.banzaicloud.io/vault-ct-image"},
	{Name: "secrets-webhook.security.bank-vaults.io/secret-init-image"},
	{Name: "secrets-webhook.security.bank-vaults.io/vault-image"},
	{Name: "secrets-webhook.security.bank-vaults.io/vault-ct-image"},
	{Name: "secrets-webhook.security.bank-vaults.io/bao-image"},
	{Name: "secrets-webhook.security.bank-vaults.io/bao-ct-image"},

	// A container's name may stand before the language.
	{Name: "admission.datadoghq.com/*.custom-image"},
	datadog("apm-inject", "apm-inject"),
	datadog("*dotnet-lib", "dd-lib-dotnet-init"),
	datadog("*java-lib", "dd-lib-java-init"),
	datadog("*js-lib", "dd-lib-js-init"),
	datadog("*php-lib", "dd-lib-php-init"),
	datadog("*python-lib", "dd-lib-python-init"),
	datadog("*ruby-lib", "dd-lib-ruby-init"),

	{Name: "conjur.org/container-image"},
	{Name: "dapr.io/sidecar-image"},
	{Name: "org.infisical.com/agent-image"},
	{Name: "telegraf.influxdata.com/image"},
}

func linkerd(version, image, repository string) v1alpha1.ImageAnnotation {
	return v1alpha1.ImageAnnotation{
		Name: "config.linkerd.io/" + version, Holds: v1alpha1.HoldsTag,
		Repository: "cr.l5d.io/linkerd/" + repository, RepositoryAnnotation: "config.linkerd.io/" + image,
	}
}

func datadog(library, repository string) v1alpha1.ImageAnnotation {
	return v1alpha1.ImageAnnotation{Name: "admission.datadoghq.com/" + library + ".version", Holds: v1alpha1.HoldsTag, Repository: "gcr.io/datadoghq/" + repository}
}

// imageAnnotations returns the rule's own image annotations, and then the built-in ones that it doesn't redefine. A
// redefined one that has no RepositoryAnnotation inherits the built-in one's, since the injector reads that annotation
// whatever the rule says.
func (r *Rule) imageAnnotations() []v1alpha1.ImageAnnotation {
	annotations := slices.Clone(r.Spec.Match.ImageAnnotations)
	for _, builtIn := range injectors {
		if i := slices.IndexFunc(annotations, func(a v1alpha1.ImageAnnotation) bool { return a.Name == builtIn.Name }); i < 0 {
			annotations = append(annotations, builtIn)
		} else if annotations[i].RepositoryAnnotation == "" {
			annotations[i].RepositoryAnnotation = builtIn.RepositoryAnnotation
		}
	}
	return annotations
}

// annotationNames are the names of some annotations: those that are written out, and those that have a *.
type annotationNames struct{ Exact, Wildcards []string }

func namesOf(annotations []v1alpha1.ImageAnnotation) (names annotationNames) {
	for _, annotation := range annotations {
		names.add(annotation.Name)
		names.add(annotation.RepositoryAnnotation)
	}
	return names
}

func (n *annotationNames) add(name string) {
	if strings.Contains(name, "*") {
		n.Wildcards = append(n.Wildcards, name)
	} else if name != "" && !slices.Contains(n.Exact, name) {
		n.Exact = append(n.Exact, name)
	}
}

// WildcardSyntaxes returns the regular expressions of the annotations that the wildcards stand for. Each has few enough
// of them for one line.
func (n annotationNames) WildcardSyntaxes() (syntaxes []string) {
	for some := range slices.Chunk(n.Wildcards, 2) {
		syntaxes = append(syntaxes, "^("+strings.NewReplacer(".", "[.]", "*", ".*").Replace(strings.Join(some, "|"))+")$")
	}
	return syntaxes
}

var (
	injectorNames     = namesOf(injectors)
	injectorWildcards = regexp.MustCompile(strings.Join(injectorNames.WildcardSyntaxes(), "|"))
)

// IsImageAnnotation reports whether a common injector may take an image from an annotation of a Pod.
func IsImageAnnotation(name string) bool {
	return slices.Contains(injectorNames.Exact, name) || injectorWildcards.MatchString(name)
}

var annotationContents = []v1alpha1.AnnotationContent{"", v1alpha1.HoldsImage, v1alpha1.HoldsTag, v1alpha1.HoldsJSON, v1alpha1.HoldsOther}

func (c *checker) checkImageAnnotations() {
	annotations := c.Spec.Match.ImageAnnotations
	c.require(c.Spec.Match.Workloads || len(annotations) == 0, "spec.match.imageAnnotations", "needs workloads: true")
	c.require(!c.defines(imagesName) || len(annotations) == 0, "spec.match.imageAnnotations", "has no effect, since your own variable images takes the place of ours")
	for i, annotation := range annotations {
		path := fmt.Sprintf("spec.match.imageAnnotations[%d]", i)
		// The API server ignores case when it validates an annotation's name.
		c.requireValid(validation.IsQualifiedName(strings.ToLower(strings.ReplaceAll(annotation.Name, "*", "a"))), path+".name")
		c.require(slices.Contains(annotationContents, annotation.Holds), path+".holds", "must be Image, Tag, JSON or Other")
		if annotation.Holds != v1alpha1.HoldsTag {
			c.require(annotation.Repository == "" && annotation.RepositoryAnnotation == "", path, "can have a repository only with holds: Tag")
			continue
		}
		c.require(pattern.Covering(v1alpha1.MatchImage, annotation.Repository+":tag") != nil, path+".repository", "must be the repository that the injector puts before the tag")
		if annotation.RepositoryAnnotation != "" {
			c.requireValid(validation.IsQualifiedName(strings.ToLower(annotation.RepositoryAnnotation)), path+".repositoryAnnotation")
			c.require(!strings.Contains(annotation.Name, "*"), path+".repositoryAnnotation", "can't go with a * in the name")
		}
	}
}
