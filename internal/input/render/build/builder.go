// Package build runs Helm and Kustomize, through their Go libraries, and fetches the charts and repositories that they
// need. It runs no program from a repository, reads nothing outside it, and uses the network only if told to.
//
// Every path in a request or a result is an absolute path on this machine, unless its comment says otherwise.
package build

import (
	"cmp"
	"context"
	"time"

	"github.com/vapmirror/vapmirror/internal/input/render/build/fetch"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// Options are the settings that hold for every build.
type Options struct {
	// Fetch allows the use of the network. Without it, whatever is remote gives a NotFetchedError, cached or not.
	Fetch bool
	// CacheDir holds what was fetched. The default is a folder below os.UserCacheDir.
	CacheDir string
	// Timeout limits one build, not counting what it fetches. The default is DefaultTimeout.
	Timeout time.Duration
	// MaxMemory limits the bytes that one build may use. The default is DefaultMaxMemory.
	MaxMemory uint64
}

// The default limits of one build.
const (
	DefaultTimeout   = 20 * time.Second
	DefaultMaxMemory = 1 << 30
)

// Builder builds charts and overlays. It is safe for concurrent use, and limits how many builds run at once.
// Its methods fail with a *NotFetchedError, a *FetchError, a *Error, or the error of the context.
//
// Builds run in copies of this program, so that one that never ends can be stopped. A program that uses a
// Builder, and so the TestMain of a package whose tests do, must call ServeIfWorker first.
type Builder struct {
	workers *pool
	// fetcher is nil if the network may not be used.
	fetcher *fetch.Fetcher
	fetched memo.Map[remote, fetched]
}

// New returns a Builder. It starts nothing until the first build.
func New(options Options) *Builder {
	b := &Builder{workers: newPool(cmp.Or(options.Timeout, DefaultTimeout), cmp.Or(options.MaxMemory, DefaultMaxMemory))}
	if options.Fetch {
		b.fetcher = fetch.New(options.CacheDir, fetch.DefaultLimits())
	}
	return b
}

// Fetches reports whether the network may be used.
func (b *Builder) Fetches() bool { return b.fetcher != nil }

// Close waits for the builds that are running, and ends the Builder's processes. The Builder can't be used after it.
func (b *Builder) Close() error {
	b.workers.close()
	return nil
}

// Helm renders a chart, as `helm template` does.
func (b *Builder) Helm(ctx context.Context, request HelmRequest) (*Result, error) {
	var needs []remote
	if source, ok := request.Chart.remote(); ok {
		needs = append(needs, source)
	}
	return b.build(ctx, job{Helm: &request}, needs)
}

// Kustomize builds a folder, as `kustomize build` does.
func (b *Builder) Kustomize(ctx context.Context, request KustomizeRequest) (*Result, error) {
	return b.build(ctx, job{Kustomize: &request}, nil)
}

// Checkout returns a folder that holds the files of a remote Git repository. It can be the Root of a request, and
// must not be written to. Its symbolic links may lead out of it.
func (b *Builder) Checkout(ctx context.Context, source GitSource) (string, error) {
	got, err := b.fetchAll(ctx, []remote{{Git: fetch.Git(source)}}, Read{})
	if err != nil {
		return "", err
	}
	return got[0].Path, nil
}

// maxRounds limits how often one build may ask for more. Each remote base or schema can name further ones.
const maxRounds = 50

// build runs a job until it has all that it needs. A worker never uses the network. It answers with what it lacks,
// which is then fetched here, and the job is run again with it.
func (b *Builder) build(ctx context.Context, j job, needs []remote) (*Result, error) {
	var read Read
	for range maxRounds {
		got, err := b.fetchAll(ctx, needs, read)
		if err != nil {
			return nil, err
		}
		j.Fetched = append(j.Fetched, got...)
		answer, err := b.workers.run(ctx, j)
		switch {
		case err != nil:
			return nil, err
		case len(answer.Needs) > 0:
			needs, read = answer.Needs, answer.Read
		case answer.Error != nil:
			answer.Error.Read = answer.Read
			return nil, answer.Error
		default:
			return &answer.Result, nil
		}
	}
	return nil, &Error{Message: "its remote parts refer to further ones without end", Read: read}
}
