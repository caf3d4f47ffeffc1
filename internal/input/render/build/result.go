package build

import (
	"errors"
	"fmt"
)

// Result is what one build produced.
type Result struct {
	// Objects are in the order in which the tool prints them.
	Objects []Object
	Read
	Notes
}

// Notes say what the charts of a build asked that only a cluster can answer.
type Notes struct {
	// APIs are the names that they looked for in .Capabilities.APIVersions.
	APIs []string
	// ListsAPIs says that a template uses that list in another way, and LooksUp that one calls lookup.
	ListsAPIs, LooksUp bool
	// UpgradeError is set if a chart renders for an install, but not for an upgrade.
	UpgradeError string
}

// Read lists what a build used below the request's Root, in the order of first use.
type Read struct {
	// Files are kustomizations, resources, patches, generators' inputs, values files and the files of charts.
	Files []string
	// Dirs are the folders of the kustomizations, components and charts among them.
	Dirs []string
}

// Object is one document of a build's output.
type Object struct {
	// YAML is its text. Helm's is as the template wrote it, so it may be a List, or repeat a key.
	YAML []byte
	// IsJSON says that the text is one object as json.Marshal writes it, which needs no parsing.
	IsJSON bool
	// File is the template, resource file or archive that it came from, or the kustomization that generated it.
	// It is empty if that was fetched.
	File string
	// Source names its origin for a reader, such as "web/templates/service.yaml" or a remote base's URL and file.
	Source string
	// CRD says that it came from a chart's crds folder.
	CRD bool
	// Hook says that it is a Helm hook, and Test that it is one that only `helm test` runs.
	Hook, Test bool
	// Events are those at which a hook runs, such as "pre-install".
	Events []string
	// OnUpgrade says that a chart gives it only on an upgrade, or gives it otherwise on an install.
	OnUpgrade bool
}

// NotFetchedError says that a build needs something remote, and that Options.Fetch wasn't set.
type NotFetchedError struct {
	// What names it, as in "the chart podinfo 6.x from https://charts.example".
	What string
	// Read is what the build had used until then.
	Read
}

func (e *NotFetchedError) Error() string { return e.What + " wasn't fetched: use --fetch" }

// FetchError says that something remote couldn't be fetched.
type FetchError struct {
	What, Cause string
	// Read is what the build had used until then.
	Read
}

func (e *FetchError) Error() string { return fmt.Sprintf("can't fetch %s: %s", e.What, e.Cause) }

// Error says that a chart or an overlay doesn't build, or passed a limit.
type Error struct {
	// Message is the tool's own.
	Message string
	// File and Line are where the fault is, if that is known.
	File string
	Line int
	// OfValues says that a chart might render with other values.
	OfValues bool
	// Read is what the build had used until then.
	Read
}

func (e *Error) Error() string { return e.Message }

// at places an error in a file, unless it is nil or already has a place.
func at(err error, file string) error {
	if located, ok := errors.AsType[*Error](err); err == nil || file == "" || ok && located.File != "" {
		return err
	}
	return &Error{Message: err.Error(), File: file}
}
