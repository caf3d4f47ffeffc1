// Package inventory asks an inventory for its list: HTTP, then pages, then entries. For a source inside the
// cluster, the caller supplies the objects. An answer that is partial or implausible gives an error, never a shorter list.
package inventory

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/utils/ptr"
	registryauth "oras.land/oras-go/v2/registry/remote/auth"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// Reader polls one inventory. It is not safe for concurrent use.
type Reader struct {
	source       v1alpha1.Source
	first        *url.URL
	timeout      time.Duration
	maxStaleness time.Duration
	minEntries   int
	list         v1alpha1.ListKind
	match        v1alpha1.Match
	limits       limits
	programs     *programs
	route        *route
	secrets      auth.Secrets
	budget       *Budget
	objects      Objects

	cache pollCache
	// sequence is the value of spec.source.sequence in the last confirmed answer, or nil.
	sequence  *int64
	notBefore time.Time
	listed    listedObjects
}

// pollCache is what one poll leaves for the next. It is dropped when the credentials change.
type pollCache struct {
	credentials [sha256.Size]byte
	pages       pageCache
	token       *oauth2.Token
	registry    registryauth.Cache
}

// NewReader compiles a mirror's spec. Its error is an *pollerr.Error that names the field.
func NewReader(spec *v1alpha1.InventoryMirrorSpec, secrets auth.Secrets) (*Reader, error) {
	first, err := validate(&spec.Source)
	if err != nil {
		return nil, err
	}
	for _, key := range spec.OnUnconfirmed.Keep {
		if _, err := pattern.Normalize(spec.Match, key); err != nil {
			return nil, pollerr.Errorf(pollerr.InvalidSpec, "spec.onUnconfirmed.keep: %w", err)
		}
	}
	programs, err := compile(spec)
	if err != nil {
		return nil, err
	}
	route, err := routeOf(programs.items.source)
	if err != nil {
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "spec.select.items: %w", err)
	}
	return &Reader{
		source:       *spec.Source.DeepCopy(),
		first:        first,
		timeout:      spec.PollTimeout(),
		maxStaleness: spec.MaxStaleness.Duration,
		minEntries:   int(ptr.Deref(spec.Guards.MinEntries, 1)),
		list:         spec.List,
		match:        spec.Match,
		limits:       limitsOf(spec),
		programs:     programs,
		route:        route,
		secrets:      secrets,
		budget:       NewBudget(0),
	}, nil
}

// Share makes the Reader's polls take their memory from a budget. Call it before the first Read, and Close after the last.
func (r *Reader) Share(budget *Budget) { r.budget, r.programs.meter.ceiling = budget, budget.ceiling }

// Close drops the cached pages, and gives their memory back to the budget.
func (r *Reader) Close() { r.cache.pages.dropAll(r.budget) }

// Answer is an inventory's whole list.
type Answer struct {
	Entries v1alpha1.Entries
	// Age is how long a cache had held the oldest page, and MinAge the newest. Both are zero if no
	// cache said that it had held any.
	Age, MinAge time.Duration
	// Date is the earliest Date header of the replies, or zero if they had none.
	Date time.Time
	// DatedByRedirect says that Date is that of a redirect, and not of a page.
	DatedByRedirect bool
	// Stale says that a cache marked a reply as stale, so the answer confirms nothing.
	Stale bool
	// Withdraws says that an Allowlist should lose the keys that the answer lacks, even though it confirms nothing.
	Withdraws bool
}

// Read polls the inventory once. Its error is an *pollerr.Error, and holds no credential. An answer that was read
// in full is returned even if it confirms nothing, since it can still make a list refuse more.
func (r *Reader) Read(ctx context.Context) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()

	read := r.readPages
	if r.source.Kubernetes != nil {
		read = r.readObjects
	}
	answer, err := read(ctx)
	answer.Entries = pattern.FoldEntries(r.match, answer.Entries)
	switch reason := pollerr.ReasonOf(err); {
	case err == nil || answer.Entries != nil:
		return answer, err
	case reason != pollerr.OutOfMemory && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Answer{}, pollerr.Errorf(pollerr.Timeout, "no complete answer within %s (spec.source.timeout)", r.timeout)
	default:
		return Answer{}, err
	}
}

func (r *Reader) readPages(ctx context.Context) (Answer, error) {
	session, err := r.openSession(ctx)
	if err != nil {
		return Answer{}, err
	}
	defer session.close()

	// A failed poll drops the cached pages. Their headers may be why it failed, and a 304 wouldn't correct them.
	l := newListing(r, session)
	defer l.close()
	r.cache.pages = nil
	err = l.readAll(ctx)
	if r.notBefore = session.transports.notBefore; err != nil {
		return Answer{}, session.credentials.redact(err)
	}
	if err := r.checkSize(l.list); err != nil {
		return Answer{}, err
	}
	if err := r.checkSpellings(l.list); err != nil {
		return Answer{}, session.credentials.redact(err)
	}
	ages := session.ages
	answer := Answer{Entries: l.list.entries, Age: ages.greatest, MinAge: ages.least, Date: ages.date, Stale: ages.staleMark != ""}
	answer.DatedByRedirect = ages.datedByRedirect
	if err := r.checkMinEntries(answer.Entries); err != nil {
		return answer, err
	}
	if answer.Stale {
		answer.Withdraws = true
		return answer, pollerr.Errorf(pollerr.OutOfDate, "a cache marked its copy as stale, in the header %.64s; "+
			"the inventory behind it may be down, or the cache answers before it revalidates", ages.staleMark)
	}
	r.cache.pages, l.fresh, r.sequence = l.fresh, nil, l.sequence
	return answer, nil
}

func (r *Reader) checkSize(list *collector) error {
	if !r.limits.packed && list.size+r.indexSize(list.entries) > MaxListBytes {
		return r.limits.exceeded("keys, attributes and the index of a Denylist's patterns take more than %d bytes", MaxListBytes)
	}
	return nil
}

func (r *Reader) checkSpellings(list *collector) error {
	if err := pattern.CheckFold(r.match, list.entries); err != nil {
		return pollerr.New(pollerr.SelectionFailed, err)
	}
	return nil
}

func (r *Reader) checkMinEntries(entries v1alpha1.Entries) error {
	if len(entries) < r.minEntries {
		return pollerr.Errorf(pollerr.TooFewEntries, "the inventory gave %d entries; spec.guards.minEntries is %d", len(entries), r.minEntries)
	}
	return nil
}

// indexSize returns how many bytes the index of the entries adds to the published list.
func (r *Reader) indexSize(entries v1alpha1.Entries) int64 {
	spec := list.Spec{Match: r.match, Entries: entries}
	if pattern.Index(r.list, &spec); len(spec.Within) == 0 {
		return 0
	}
	text, _ := json.Marshal(spec.Within) // Strings always marshal.
	return int64(len(text))
}

// Fingerprint is a digest of the parts of a spec that decide which entries come back. It leaves out how
// the inventory is reached, so that a change of credentials or proxy doesn't count as a new source.
func Fingerprint(spec *v1alpha1.InventoryMirrorSpec) string {
	query := struct {
		Source v1alpha1.Source
		Select v1alpha1.Selection
		// The defaults are left out, so that the digests in older checkpoints still match.
		List  v1alpha1.ListKind `json:",omitempty"`
		Match v1alpha1.Match    `json:",omitempty"`
	}{Source: spec.Source, Select: spec.Select}
	if spec.List != v1alpha1.KindAllowlist {
		query.List = spec.List
	}
	if spec.Match != v1alpha1.MatchExact {
		query.Match = spec.Match
	}
	source := &query.Source
	source.Auth, source.AllowPlainHTTP, source.TLS, source.Proxy, source.Timeout = nil, false, v1alpha1.TLS{}, nil, nil
	text, err := json.Marshal(query)
	if err != nil {
		panic(fmt.Sprintf("API types always marshal: %v", err))
	}
	digest := sha256.Sum256(text)
	return "sha256:" + hex.EncodeToString(digest[:])
}
