// Package ownerfiles looks after the files of an output that has one for each owner: it names them, keeps them from
// replacing other files, and finds those that an earlier run left behind.
package ownerfiles

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// Placeholder asks, in the path of an output, for a file for each owner.
const Placeholder = "{owner}"

// File is the file of one owner.
type File struct {
	Owner, Path string
	// name is what stands for the placeholder.
	name string
}

// Set is the files of one output.
type Set struct {
	// Current has a file for each of the report's owners. An incomplete run can't tell that an owner is gone, so there it
	// also has those that would be Former, whose shares then say what wasn't checked.
	Current []File
	// Former are the files that earlier runs wrote for owners whom this run would have found, and didn't.
	Former []File
	// Left are the files of other owners, which are not this run's to remove.
	Left []Left

	pattern string
	scope   scope
	ledger  ledger
	earlier map[string]record
	// written holds the files that this run has written, by their names.
	written map[string]record
}

// Left is a file that stays although this run has no share for it.
type Left struct {
	Path, Why string
}

// Open returns the files for a path with the placeholder. paths are the arguments that the report's objects came from, if
// they came from any.
func Open(pattern string, r *report.Report, paths []string) (*Set, error) {
	s := &Set{pattern: filepath.Clean(pattern), scope: scopeOf(r, paths), written: map[string]record{}}
	s.ledger = ledgerOf(s.pattern)
	records, err := s.ledger.read()
	if err != nil {
		return nil, err
	}
	s.earlier = records[s.ledger.key]
	owners := r.Owners()
	for _, owner := range owners {
		s.Current = append(s.Current, s.file(owner, nameOf(owner, owners)))
	}
	if r.Basis.Owner != nil { // It was asked for one owner, and says nothing of the others.
		return s, nil
	}
	isIncomplete := len(owners) == 0 || r.OwnersUnknown != "" || len(r.Coverage().NotChecked) > 0
	for _, name := range s.otherNames() {
		earlier, isKnown := s.earlier[name]
		file := s.file(earlier.Owner, name)
		switch digest, _ := digestOf(file.Path); {
		case !isKnown && !looksLikeShare(file.Path):
		case !isKnown:
			s.Left = append(s.Left, Left{file.Path, "there is no record that it was written here"})
		case digest != earlier.SHA256:
			s.Left = append(s.Left, Left{file.Path, "it was changed since it was written"})
		case !s.scope.covers(earlier.Scope):
			s.Left = append(s.Left, Left{file.Path, "its run covered what this one didn't"})
		case isIncomplete:
			s.Current = append(s.Current, file)
		default:
			s.Former = append(s.Former, file)
		}
	}
	return s, nil
}

func (s *Set) file(owner, name string) File {
	return File{Owner: owner, Path: strings.ReplaceAll(s.pattern, Placeholder, name), name: name}
}

// otherNames returns the names for which the pattern gives a plain file that is not among the current ones.
func (s *Set) otherNames() (names []string) {
	part, _, _ := strings.Cut(s.ledger.key, "/")
	hasName := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(part), regexp.QuoteMeta(Placeholder), `([\w%][\w%.-]*)`) + "$")
	var current []os.FileInfo
	for _, file := range s.Current {
		if info, err := os.Lstat(file.Path); err == nil {
			current = append(current, info)
		}
	}
	entries, _ := os.ReadDir(filepath.Dir(s.ledger.path)) // A folder that can't be read shows no file to remove.
	for _, entry := range entries {
		match := hasName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		// Names aren't compared, since a file system may ignore their case.
		info, err := os.Lstat(s.file("", match[1]).Path)
		if err == nil && info.Mode().IsRegular() && !slices.ContainsFunc(current, func(own os.FileInfo) bool { return os.SameFile(own, info) }) {
			names = append(names, match[1])
		}
	}
	return names
}

// MayReplace fails if something that vapmirror didn't write is in a file's place. Whoever can label a workload chooses
// the file's name, so the user can't be taken to have meant it.
func (s *Set) MayReplace(file File) error {
	info, err := os.Stat(file.Path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // There is nothing to lose.
	}
	if digest, _ := digestOf(file.Path); digest != "" && digest == s.earlier[file.name].SHA256 || looksLikeShare(file.Path) {
		return nil
	}
	return fmt.Errorf("%s is no owner's report, and was left as it is; move it, or write into another folder", file.Path)
}

// Wrote records that a file was written.
func (s *Set) Wrote(file File) error {
	digest, err := digestOf(file.Path)
	if digest != "" {
		s.written[file.name] = record{Owner: file.Owner, SHA256: digest, Scope: s.scope}
	}
	return err
}

// Remove removes a former owner's file, with the folders that were that owner's alone and are then empty.
func (s *Set) Remove(file File) error {
	if err := os.Remove(file.Path); err != nil {
		return err
	}
	for folder := filepath.Dir(s.pattern); strings.Contains(folder, Placeholder); folder = filepath.Dir(folder) {
		path := strings.ReplaceAll(folder, Placeholder, file.name)
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			_ = os.Remove(path) // It fails if other files are left in it.
		}
	}
	return nil
}

// nameOf escapes what a shell or a file system would act on. Some file systems ignore letter case, so capitals
// are escaped too where that alone tells two owners apart.
func nameOf(owner string, all []string) string {
	if owner == "" {
		return "_unowned"
	}
	clashes := slices.ContainsFunc(all, func(other string) bool { return other != owner && strings.EqualFold(other, owner) })
	var name strings.Builder
	for i, char := range []byte(owner) {
		isCapital, leadsBadly := 'A' <= char && char <= 'Z', i == 0 && (char == '.' || char == '_' || char == '-')
		if text := string(rune(char)); url.QueryEscape(text) != text || char == '~' || leadsBadly || isCapital && clashes {
			fmt.Fprintf(&name, "%%%02X", char)
		} else {
			name.WriteByte(char)
		}
	}
	return name.String()
}
