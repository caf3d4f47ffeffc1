// Package waiver reads Waivers files, pairs them with rules and policies, and brings them up to date after a scan.
package waiver

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Kind is the kind of a file of waivers.
const Kind = "Waivers"

const (
	// MaxEntries is how many waivers one rule or policy can have.
	MaxEntries = 2000
	// A name may be as long as the API server allows, and a key as long as a mirror allows. An owner usually comes from a
	// label, so it has the limit of a label's value.
	maxName, maxKey, maxOwner = 253, 512, 63
)

// File is a Waivers document whose entries are well formed.
type File struct {
	v1alpha1.Waivers
	Document *manifest.Document
}

// Is reports whether a document is meant as a file of waivers. A near miss, such as the kind Waiver, counts too, so that
// Extract reports it as an error. If it were ignored, the policy would be rendered without its waivers.
func Is(document *manifest.Document) bool {
	group := document.GroupVersionKind().Group
	return strings.HasPrefix(strings.ToLower(document.Kind), "waiver") && (group == "" || strings.HasPrefix(group, "vapmirror"))
}

// Extract parses the waivers among the documents, and returns the other documents. Its error names each fault with its line.
func Extract(documents []*manifest.Document) (files []*File, others []*manifest.Document, err error) {
	var faults []error
	for _, document := range documents {
		switch {
		case !Is(document):
			others = append(others, document)
		case !slices.ContainsFunc(files, func(f *File) bool { return f.Document.Equal(document) }):
			f := &File{Document: document}
			files = append(files, f)
			faults = append(faults, f.parse())
		}
	}
	return files, others, errors.Join(faults...)
}

// EntryPath returns the path of an entry in its file.
func EntryPath(index int) string { return fmt.Sprintf("spec.entries[%d]", index) }

// faults gathers the errors of one file. Finding a line takes a pass over the document, so only the first few are named.
type faults struct {
	document *manifest.Document
	found    []error
}

const faultsNamed = 20

func (f *faults) require(holds bool, path, format string, args ...any) {
	if !holds && len(f.found) < faultsNamed {
		f.found = append(f.found, f.document.FieldErrorf(path, format, args...))
	}
}

func (f *File) parse() error {
	if err := f.Document.DecodeStrict(v1alpha1.GroupVersion.String(), &f.Waivers); err != nil {
		return err
	}
	if len(f.Spec.Entries) > MaxEntries {
		return f.Document.FieldErrorf("spec.entries", tooMany, len(f.Spec.Entries), MaxEntries)
	}
	check := &faults{document: f.Document}
	check.require(f.Kind == Kind, "kind", "must be %s", Kind)
	check.require(f.Metadata.Name != "", "metadata.name", "is needed")
	check.require((f.Spec.Rule == "") != (f.Spec.Policy == ""), "spec", "needs either rule or policy")
	for _, kind := range slices.Sorted(maps.Keys(f.Spec.Creators)) {
		parsed, user := schema.ParseGroupKind(kind), f.Spec.Creators[kind]
		check.require(kindName.MatchString(parsed.Kind) && len(validation.IsDNS1123Subdomain(parsed.Group)) == 0 && !kinds.IsBuiltinGroup(parsed.Group),
			"spec.creators", "%q must be a custom kind, as Kind.group", kind)
		check.require(user != "" && isOneLine(user), "spec.creators", "%s needs the name of a user", kind)
	}
	for i, entry := range f.Spec.Entries {
		check.entry(entry, EntryPath(i))
	}
	if err := check.emptyLimits(); err != nil {
		return err
	}
	return errors.Join(check.found...)
}

// emptyLimits reports each check or key that is present but empty, as happens when a template's variable is unset. It
// would otherwise be read as left out, which waives every check or every key.
func (f *faults) emptyLimits() error {
	var written struct {
		Spec struct {
			Entries []map[string]string `json:"entries"`
		} `json:"spec"`
	}
	err := f.document.Decode(&written)
	for i, entry := range written.Spec.Entries {
		for _, field := range []string{"check", "key"} {
			value, present := entry[field]
			f.require(!present || value != "", EntryPath(i)+"."+field, "is empty; to waive every %s, leave the field out", field)
		}
	}
	return err
}

const tooMany = "there are %d waivers, and a rule or policy holds at most %d; leave whole namespaces out of it instead"

var kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

func isOneLine(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func (f *faults) entry(w v1alpha1.Waiver, path string) {
	f.require(kindName.MatchString(w.Kind), path+".kind", "must be a kind, such as Deployment")
	f.require(w.Group == "" || len(validation.IsDNS1123Subdomain(w.Group)) == 0, path+".group", "must be an API group, without a version")
	f.require(w.Name != "" && len(w.Name) <= maxName && isOneLine(w.Name) && !strings.ContainsAny(w.Name, "/*"), path+".name", "must be the name of one object")
	f.require(w.Namespace == "" || len(validation.IsDNS1123Label(w.Namespace)) == 0, path+".namespace", "must be the name of one namespace")
	if builtin, found := kinds.BuiltinByKind(w.Kind); found && groupOf(w) == builtin.Group {
		f.require(w.Namespace != "" || !builtin.Namespaced, path+".namespace", "is needed for a %s", w.Kind)
		f.require(w.Namespace == "" || builtin.Namespaced, path+".namespace", "must be left out, since a %s has none", w.Kind)
	}
	f.require(len(w.Key) <= maxKey && isOneLine(w.Key), path+".key", "must be one line of at most %d bytes", maxKey)
	_, err := ParseTime(w.Until)
	f.require(w.Until != "", path+".until", "is needed: every waiver ends")
	f.require(w.Until == "" || err == nil, path+".until", "%v", err)
	f.require(strings.TrimSpace(w.Owner) != "", path+".owner", "is needed: it says who will mend the workload")
	f.require(len(w.Owner) <= maxOwner, path+".owner", "may have at most %d bytes", maxOwner)
	f.require(strings.TrimSpace(w.Reason) != "", path+".reason", "is needed")
}

// ParseTime reads a time in RFC 3339, or a date, which stands for its start in UTC.
func ParseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime + "Z07:00", time.DateOnly} {
		// CEL's time stamps have years of four digits.
		if parsed, err := time.Parse(layout, text); err == nil && parsed.UTC().Year() >= 1970 && parsed.UTC().Year() <= 9999 {
			return parsed.UTC().Truncate(time.Second), nil
		}
	}
	return time.Time{}, errors.New("must be a date such as 2027-03-01, or a time such as 2027-03-01T12:00:00Z")
}

func groupOf(w v1alpha1.Waiver) string {
	switch builtin, found := kinds.BuiltinByKind(w.Kind); {
	case w.Group != "":
		return w.Group
	case found:
		return builtin.Group
	default:
		return excuse.AnyGroup
	}
}

// IdentityOf returns the object that a waiver names.
func IdentityOf(w v1alpha1.Waiver) kinds.Identity {
	return kinds.Identity{Kind: schema.GroupKind{Group: groupOf(w), Kind: w.Kind}, Namespace: w.Namespace, Name: w.Name}
}

// Excuse converts a well-formed waiver. It ignores the waiver's check, so the result applies to every validation.
func Excuse(w v1alpha1.Waiver) excuse.Excuse {
	until, _ := ParseTime(w.Until)
	return excuse.Excuse{Object: IdentityOf(w), Key: w.Key, Until: until, Owner: w.Owner, Reason: w.Reason}
}
