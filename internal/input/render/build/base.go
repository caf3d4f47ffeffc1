package build

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/vapmirror/vapmirror/internal/input/render/build/fetch"
)

// base is a folder of a Git repository, as a kustomization names it.
type base struct {
	git    fetch.Git
	folder string
	// surelyGit is set if the address can only be that of a repository, and not of a single file.
	surelyGit bool
}

// baseHost matches the start of a remote base, up to the path of the repository.
var baseHost = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(?:https?|ssh)://[^/]+/|file://|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])`)
})

// parseBase reads an address by Kustomize's rules, whose code is internal to it. The repository ends after
// "_git/NAME", at "//", after ".git", or else after two names.
func parseBase(address string) (base, bool) {
	address, query, _ := strings.Cut(strings.TrimPrefix(address, "git::"), "?")
	host := baseHost().FindString(address)
	if host == "" || strings.Contains(address, "\n") {
		return base{}, false
	}
	rest := address[len(host):]
	if strings.HasPrefix(strings.ToLower(host), "github.com") {
		host = "https://github.com/"
	}
	options, _ := url.ParseQuery(query)
	b := base{git: fetch.Git{Ref: cmp.Or(options.Get("ref"), options.Get("version"))}, surelyGit: true}
	var repository string
	if before, after, ok := strings.Cut(rest, "_git/"); ok {
		repository, b.folder, _ = strings.Cut(after, "/")
		repository = before + "_git/" + repository
	} else if repository, b.folder, ok = strings.Cut(rest, "//"); !ok {
		if repository, b.folder, ok = strings.Cut(rest, ".git"); ok {
			repository += ".git"
		} else {
			names := strings.Split(rest, "/")
			split := min(2, len(names))
			repository, b.folder = path.Join(names[:split]...), path.Join(names[split:]...)
			b.surelyGit = b.git.Ref != "" || !isHTTP(address)
		}
	}
	b.git.URL, b.folder = host+repository, strings.TrimLeft(b.folder, "/")
	return b, true
}

func isHTTP(address string) bool {
	address = strings.ToLower(address)
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
}

// localize takes an entry of a kustomization in dir. For a remote one it returns the path, relative to dir, of the
// fetched copy. It returns any other as it is.
func (o *overlay) localize(dir, entry string) (string, error) {
	b, isRemote := parseBase(entry)
	if !isRemote || o.Exists(join(dir, entry)) && !o.IsDir(join(dir, entry)) {
		return entry, nil
	}
	isFile := isHTTP(entry) && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(cmp.Or(b.folder, b.git.URL)))
	if isFile || !b.surelyGit {
		got, err := o.need(remote{URL: entry, OrGit: !isFile})
		if err != nil {
			return entry, err
		}
		if !got.NoFile {
			return o.addVirtual(dir, Object{YAML: got.Data, Source: fetch.Redacted(entry)}), nil
		}
	}
	if b.folder != "" && !filepath.IsLocal(b.folder) {
		return entry, fmt.Errorf("%s leads out of its repository", fetch.Redacted(entry))
	}
	top, err := o.checkout(remote{Git: b.git})
	if err != nil {
		return entry, err
	}
	return filepath.Rel(dir, filepath.Join(top, b.folder))
}

// addVirtual puts a file into dir, in memory only, and returns its name.
func (o *overlay) addVirtual(dir string, object Object) string {
	name := fmt.Sprintf("%s (%d)", path.Base(object.Source), len(o.virtual))
	o.virtual[filepath.Join(dir, name)] = object
	return name
}
