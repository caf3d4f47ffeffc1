package build

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/vapmirror/vapmirror/internal/input/render/build/fetch"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// remote is something that a build needs from the network. One of its fields is set.
type remote struct {
	Chart fetch.Chart
	Git   fetch.Git
	URL   string
	// OrGit says that the URL may be that of a Git repository instead of a file.
	OrGit bool
}

// fetched is a remote thing on this machine.
type fetched struct {
	Remote remote
	// Path is a chart's archive, or the folder of a repository.
	Path string
	// Data is what a URL serves, unless NoFile says that it serves no manifest and may be a repository's.
	Data   []byte
	NoFile bool
}

func (r remote) String() string {
	switch {
	case r.URL != "":
		return fetch.Redacted(r.URL)
	case r.Git.URL != "":
		name := "the Git repository " + fetch.Redacted(r.Git.URL)
		if at := cmp.Or(r.Git.Ref, r.Git.SemVer); at != "" {
			name += " at " + at
		}
		return name
	}
	words := []string{"the chart", r.Chart.Name, cmp.Or(r.Chart.Digest, r.Chart.Version), "from", fetch.Redacted(r.Chart.Repository)}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func (c Chart) remote() (remote, bool) {
	chart := fetch.Chart{Repository: c.Repository, Name: c.Name, Version: c.Version, TagFilter: c.TagFilter, Digest: c.Digest, PlainHTTP: c.PlainHTTP}
	return remote{Chart: chart}, c.Repository != ""
}

// fetchAll fetches several things at once, and each only once in the Builder's life. read is what the build has used so
// far, and goes into the errors.
func (b *Builder) fetchAll(ctx context.Context, needs []remote, read Read) ([]fetched, error) {
	if len(needs) > 0 && b.fetcher == nil {
		return nil, &NotFetchedError{What: needs[0].String(), Read: read}
	}
	got, errs := make([]fetched, len(needs)), make([]error, len(needs))
	var group sync.WaitGroup
	for i, need := range needs {
		group.Go(func() {
			errs[i] = panics.Try(func() (err error) {
				got[i], err = b.fetched.Get(need, func() (fetched, error) { return b.fetch(ctx, need) })
				return err
			})
		})
	}
	group.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i, need := range needs {
		if errs[i] != nil {
			return nil, &FetchError{What: need.String(), Cause: errs[i].Error(), Read: read}
		}
	}
	return got, nil
}

func (b *Builder) fetch(ctx context.Context, need remote) (got fetched, err error) {
	got.Remote = need
	switch {
	case need.URL != "":
		got.Data, err = b.fetcher.File(ctx, need.URL)
		_, refused := errors.AsType[*fetch.StatusError](err)
		if need.OrGit && (refused || isWebPage(got.Data)) {
			return fetched{Remote: need, NoFile: true}, nil
		}
	case need.Git.URL != "":
		got.Path, err = b.fetcher.Git(ctx, need.Git)
	default:
		got.Path, err = b.fetcher.Chart(ctx, need.Chart)
	}
	return got, err
}

// isWebPage reports whether a URL gave HTML, as a site such as GitHub does for a repository's address.
func isWebPage(data []byte) bool {
	return strings.HasPrefix(http.DetectContentType(data), "text/html")
}
