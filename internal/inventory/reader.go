// Package inventory turns a mirror's source into entries. An answer that is partial or implausible gives an error,
// never a shorter list.
//
// A Reader joins the packages below this one. For each page, fetch gets it with the credentials of auth, page parses it,
// selection takes its entries, and paging finds the next. For a source inside the cluster, the caller supplies the
// objects in place of pages.
package inventory

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/fetch"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/paging"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/inventory/selection"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// Reader polls one inventory. It is not safe for concurrent use.
type Reader struct {
	source     *v1alpha1.Source
	timeout    time.Duration
	minEntries int
	match      v1alpha1.Match
	repeats    v1alpha1.Repeats
	limits     limits
	programs   *expression.Programs
	budget     *Budget
	// meter watches what parsing a page and evaluating the programs take.
	meter *memory.Meter

	// client is nil for a source inside the cluster.
	client *fetch.Client
	// sequence is the value of spec.source.sequence in the last confirmed answer, or nil.
	sequence *int64

	// objects and listed are only for a source inside the cluster.
	objects Objects
	listed  listedObjects
}

// NewReader compiles a mirror's spec. Its error is a *pollerr.Error that names the field.
func NewReader(spec *v1alpha1.InventoryMirrorSpec, secrets auth.Secrets) (*Reader, error) {
	r := &Reader{
		source:     spec.Source.DeepCopy(),
		timeout:    spec.PollTimeout(),
		minEntries: int(ptr.Deref(spec.Guards.MinEntries, 1)),
		match:      spec.Match,
		repeats:    spec.Select.Repeats,
		limits:     pollLimits,
		budget:     NewBudget(0),
		meter:      &memory.Meter{},
	}
	var err error
	if r.source.Kubernetes != nil {
		err = validateKubernetes(r.source)
	} else {
		r.client, err = fetch.NewClient(r.source, secrets, spec.MaxStaleness.Duration)
		err = cmp.Or(err, paging.Validate(r.source))
	}
	if err != nil {
		return nil, err
	}
	if r.repeats != "" && r.repeats != v1alpha1.RepeatsAgree && r.repeats != v1alpha1.RepeatsJoin {
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "spec.select.repeats: must be Agree or Join")
	}
	for _, key := range spec.OnUnconfirmed.Keep {
		if _, err := pattern.Normalize(spec.Match, key); err != nil {
			return nil, pollerr.Errorf(pollerr.InvalidSpec, "spec.onUnconfirmed.keep: %w", err)
		}
	}
	if r.programs, err = expression.Compile(spec, r.meter); err != nil {
		return nil, err
	}
	return r, nil
}

// Share makes the Reader's polls take their memory from a budget. Call it before the first Read, and Close after the last.
func (r *Reader) Share(budget *Budget) {
	r.budget = budget
	r.meter.Ceiling = budget.ceiling
}

// Close drops the stored pages, and gives their memory back to the budget.
func (r *Reader) Close() {
	if r.client != nil {
		r.client.Close()
	}
}

// NotBefore returns the time before which the inventory asked, during the last poll, not to be asked again.
func (r *Reader) NotBefore() time.Time {
	if r.client == nil {
		return time.Time{}
	}
	return r.client.NotBefore()
}

// Read polls the inventory once. Its error is a *pollerr.Error, and holds no credential. An answer that was read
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
	switch {
	case err == nil || answer.Entries != nil:
		return answer, err
	case pollerr.ReasonOf(err) != pollerr.OutOfMemory && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Answer{}, pollerr.Errorf(pollerr.Timeout, "no complete answer within %s (spec.source.timeout)", r.timeout)
	default:
		return Answer{}, err
	}
}

func (r *Reader) newSelector(add func(key string, attributes []byte) error) *selection.Selector {
	return &selection.Selector{Programs: r.programs, Match: r.match, MaxAttributeBytes: maxAttributeBytes, Ceiling: r.budget.ceiling, Add: add}
}

// checkConfirm fails if spec.source.confirm is false of a page.
func (r *Reader) checkConfirm(ctx context.Context, parsed page.Page) error {
	program := r.programs.Confirm
	if program == nil {
		return nil
	}
	vars := parsed.Variables()
	vars["now"] = time.Now()
	confirmed, err := program.EvalBool(ctx, vars)
	if err == nil && !confirmed {
		return pollerr.Errorf(pollerr.Incomplete, "%s: is false, so the answer is partial or out of date", program.Field)
	}
	return err
}
