package build

// HelmRequest describes one release of a chart.
type HelmRequest struct {
	Chart Chart
	// ReleaseName is "release-name" and Namespace is "default", if they are empty. The namespace is what templates
	// see: as with `helm template`, it isn't written into objects that name none.
	ReleaseName, Namespace string
	// DefaultValues, if there are any, are merged in order and take the place of the chart's values.yaml, as
	// Flux's valuesFiles do.
	DefaultValues []Values
	// Values are merged in order, so that a later one wins, and then laid over the chart's own.
	Values []Values
	// SkipCRDs leaves out the crds folders.
	SkipCRDs bool
	// SkipSchemaValidation ignores values.schema.json.
	SkipSchemaValidation bool
	Capabilities         Capabilities
	// Source, if set, hides the files below Chart.Root that Flux leaves out of a source.
	Source *FluxSource
	// VersionMetadata, if set, takes the place of what follows the + in the chart's version.
	VersionMetadata string
	// Upgrades says that the release is also rendered as for an upgrade, which `helm template` never does.
	Upgrades bool
	// PostRenderers are applied in order to all but the crds folders. Helm 4 gives them the hooks too, and
	// PostRenderNoHooks withholds those, as Helm 3 does.
	PostRenderers     []Edits
	PostRenderNoHooks bool
}

// Chart says where a chart is. Either Path or Repository is set.
type Chart struct {
	// Path is a chart's folder or archive, which must lie in Root.
	Root, Path string
	// Repository is the http, https or oci URL of a chart repository, and Name is the chart in it. An oci URL
	// may name the chart itself, and Name is then empty.
	Repository, Name string
	// Version is a version, a range or an OCI tag. Without one, the latest stable version is used.
	Version string
	// TagFilter is a regular expression. Only the OCI tags that it matches count for a range.
	TagFilter string
	// Digest picks an OCI chart by its manifest, in place of Version.
	Digest string
	// PlainHTTP says that the OCI registry has no TLS. One on loopback may do without it anyway.
	PlainHTTP bool
}

// Values is one source of a chart's values. One of File, ChartFile, YAML, Flux, Set, SetString and SetLiteral is set.
type Values struct {
	// File is a values file. It must lie in Root, unless that is empty, as for a file on the command line.
	Root, File string
	// ChartFile is a values file of the chart itself, relative to the chart's folder.
	ChartFile string
	// Optional says that a missing File or ChartFile is no error.
	Optional bool
	// YAML is the text of a values file. JSON is YAML too.
	YAML string
	// Flux holds the values of a HelmRelease.
	Flux *FluxValues
	// Set, SetString and SetLiteral are the arguments of Helm's flags of those names, such as "image.tag=v2".
	Set, SetString, SetLiteral string
}

// Capabilities describe the target cluster to a chart's templates.
type Capabilities struct {
	// KubeVersion is a version such as "1.34" or "v1.34.3". The default is Helm's.
	KubeVersion string
	// APIVersions are names such as "apps/v1" and "apps/v1/Deployment". They are added to Helm's built-in list, as by
	// --api-versions, unless Exact says that they are all that the cluster serves.
	APIVersions []string
	Exact       bool
}

// KustomizeRequest describes one build of a folder.
type KustomizeRequest struct {
	// Dir is the folder to build. Nothing outside Root is read, but any file inside may be, as under Flux.
	Root, Dir string
	// Flux, if set, has the folder built as kustomize-controller builds it.
	Flux *FluxKustomization
	// Source, if set, hides the files below Root that Flux leaves out of a source.
	Source *FluxSource
	// SkipCRDs leaves out the CRDs in the files of resources, which are slow to parse.
	SkipCRDs bool
	// MayBeEmpty makes a kustomization with nothing in it give no object, and not an error.
	MayBeEmpty bool
	// Restricted lets a kustomization read no file outside its own folder, as is Kustomize's default.
	Restricted bool
	// Edits are made to Dir's kustomization, in memory.
	Edits Edits
	// Capabilities are for the charts under helmCharts.
	Capabilities Capabilities
}

// GitSource is a remote Git repository at one revision.
type GitSource struct {
	URL string
	// Ref is a branch, a tag, a full reference name or a commit. Without it or SemVer, HEAD is used.
	Ref string
	// SemVer picks the highest tag in a range. If Ref is set too, SemVer is used only if no such reference exists.
	SemVer string
}
