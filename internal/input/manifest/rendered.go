package manifest

// Rendered is what is known of a document that Helm, Kustomize, Flux or Argo CD would produce.
type Rendered struct {
	// Unit names what the document is deployed with, such as an overlay or a release.
	Unit  string
	Whose Whose
	// Context is set if the document lies outside the paths that the user asked to check. Other documents can refer to
	// it or depend on it, but it gets no result of its own.
	Context bool
	// Locate returns the place that a person can edit to change a field, such as a template, a patch or a
	// release. The path is as the API server writes it, or "" for the object. The line is 0 if it isn't known.
	Locate func(path string) (file string, line int)
	Applying
	// Partial is set if the document may lack fields through no fault of its own, as a patch does.
	Partial *Partial
	// Unknown are the values that depend on an encrypted or missing variable. The document holds a placeholder for
	// each.
	Unknown []Unknown
}

// Whose says whom a unit concerns. Each field is empty if it isn't known.
type Whose struct {
	// Namespace and Owner are those of the unit's deployer, and TargetNamespace is where that puts the objects.
	Namespace, TargetNamespace, Owner string
}

// Partial says what becomes of a document, in place of a refusal, if it lacks fields that the server requires.
type Partial struct {
	Reason string
	// IsLeftOut is false if it is to count as not checked.
	IsLeftOut bool
}

// Applying says how a deployer sends an object to the server.
type Applying struct {
	// ServerSide says that it uses server-side apply, under the name FieldManager.
	ServerSide   bool
	FieldManager string
	// Force says that it deletes and creates the object again if an update is refused as invalid.
	Force bool
	// Replace says that it always deletes and creates it again.
	Replace bool
	// Whole says that it sends the object as a whole in place of the stored one, as `kubectl replace` does.
	Whole bool
	// LenientFields says that it lets the server drop unknown fields.
	LenientFields bool
	// NoDefaultNamespace says that it can't send an object of a namespaced kind that names no namespace.
	NoDefaultNamespace bool
}

// Unknown is one value of a document that can't be known here.
type Unknown struct {
	// Path holds the names of the fields, and the indexes in decimal, that lead to the value.
	Path []string
	// Cause completes "it depends on ...", as in "the variable DOMAIN, which is encrypted".
	Cause string
}

// StandIn is the placeholder for the unknown part of a value. It is valid in a name, a label and a host.
const StandIn = "vapmirror-unknown"
