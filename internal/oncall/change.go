package oncall

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// DryRun says how far a change goes, in kubectl's words.
type DryRun string

// The values of DryRun.
const (
	DryRunNone DryRun = "none"
	// DryRunClient reads the mirror and sends no write.
	DryRunClient DryRun = "client"
	// DryRunServer sends a write that the server checks and doesn't store.
	DryRunServer DryRun = "server"
)

// Change is one edit of a mirror.
type Change struct {
	// annotation is where the change is recorded.
	annotation string
	// needsNoPoll says that the change can be published from what is stored, and so without a controller.
	needsNoPoll bool
	// edit changes the mirror and says what it did. It runs again if someone else writes first.
	edit func(m *v1alpha1.InventoryMirror, who string, now time.Time) (string, error)
	// settled reports whether the controller has acted on the mirror as it was written. It returns a
	// Failure if the controller did, and the outcome isn't the one that was wanted.
	settled func(ctx context.Context, c *Client, written, current *v1alpha1.InventoryMirror) (bool, error)
}

// Failure is the controller's answer that a change didn't do what it was for.
type Failure string

func (f Failure) Error() string { return string(f) }

// nothingToEnd is the error of a change that takes back what the mirror's spec doesn't have.
type nothingToEnd struct{ error }

// Applied is a change that the API server accepted.
type Applied struct {
	// What describes the change, and By names its author.
	What, By string
	Warnings []string

	change  Change
	written *v1alpha1.InventoryMirror
	// absence says since when no controller has led. It is empty if one does, or if that can't be told.
	absence string
}

// NeedsStandIn reports whether no controller leads, and the change can be published in its place.
func (a *Applied) NeedsStandIn() bool { return a.change.needsNoPoll && a.absence != "" }

// conflictBackoff paces the retries of a write that conflicts. They are many, since the controller writes the status
// often, and several people may add exceptions at once.
var conflictBackoff = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

// Apply makes a change, and records who made it.
func (c *Client) Apply(ctx context.Context, name string, change Change, dryRun DryRun) (*Applied, error) {
	who, err := c.User(ctx)
	if err != nil {
		return nil, err
	}
	applied := &Applied{By: who.GetName(), change: change}
	var wanted *v1alpha1.InventoryMirror
	err = retry.RetryOnConflict(conflictBackoff, func() error {
		stored, err := c.Mirror(ctx, name)
		if err != nil {
			return err
		}
		wanted = stored.DeepCopy()
		now := c.Now()
		applied.What, err = change.edit(wanted, applied.By, now)
		if _, isGone := errors.AsType[nothingToEnd](err); isGone && c.lingers(ctx, change, stored) {
			applied.What, err = "ended what was out of the spec, and still in force", nil
		}
		if err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, change.annotation, Timestamp(now)+" "+applied.By+": "+applied.What)
		applied.written, err = c.patch(ctx, stored, wanted, dryRun)
		return err
	})
	if err != nil {
		return nil, err
	}
	if authors(applied.written) < authors(wanted) {
		applied.Warnings = append(applied.Warnings, "this cluster's CRD is older and has no field by, so your name is only in the annotation "+change.annotation)
	}
	applied.absence, _ = c.controllerAbsence(ctx) // An editor need not have the right to read the Lease.
	switch {
	case applied.absence != "" && !change.needsNoPoll:
		applied.Warnings = append(applied.Warnings, applied.absence+", and only a controller can act on this")
	case applied.absence != "" && dryRun != DryRunNone:
		applied.Warnings = append(applied.Warnings, applied.absence+", so publishing this would take the break-glass group's role "+BreakGlassRole)
	}
	if change.needsNoPoll {
		dependents, _ := c.dependents(ctx, []*v1alpha1.InventoryMirror{wanted}) // Nor need an editor have the right to list policies.
		for _, d := range leftBehind(wanted, dependents[name]) {
			applied.Warnings = append(applied.Warnings, "this may not reach the policy "+d.Policy+", which reads a form of the list that is not kept current")
		}
	}
	return applied, nil
}

// lingers reports whether what a change takes back is still published. Someone who may not publish a list leaves it so by
// editing the mirror while no controller runs.
func (c *Client) lingers(ctx context.Context, change Change, m *v1alpha1.InventoryMirror) bool {
	done, err := change.settled(ctx, c, m, m)
	return !done && err == nil
}

// patch sends only what differs, so that fields which this release doesn't know stay as they are.
func (c *Client) patch(ctx context.Context, stored, wanted *v1alpha1.InventoryMirror, dryRun DryRun) (*v1alpha1.InventoryMirror, error) {
	if dryRun == DryRunClient {
		return wanted, nil
	}
	// With the resourceVersion cleared on one side, the patch holds it. The write then conflicts if someone has edited
	// the mirror meanwhile, and can't drop an exception that they added.
	stored.ResourceVersion = ""
	before, beforeErr := json.Marshal(stored)
	after, afterErr := json.Marshal(wanted)
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: v1alpha1.ManagedByValue}
	if dryRun == DryRunServer {
		options.DryRun = []string{metav1.DryRunAll}
	}
	written, err := c.objects.Resource(kinds.Mirrors.GVR()).Patch(ctx, wanted.Name, types.MergePatchType, patch, options)
	if err != nil {
		return nil, err
	}
	return typed[v1alpha1.InventoryMirror](written.Object)
}

// authors counts the override and the exceptions that name who made them.
func authors(m *v1alpha1.InventoryMirror) (count int) {
	if m.Spec.Override != nil && m.Spec.Override.By != "" {
		count++
	}
	for _, e := range m.Spec.Exceptions {
		if e.By != "" {
			count++
		}
	}
	return count
}

// unlessReady returns why a mirror isn't confirmed and published, or nil.
func unlessReady(m *v1alpha1.InventoryMirror) error {
	if ready := condition(m, v1alpha1.ConditionReady); ready.Status != metav1.ConditionTrue {
		return Failure("not confirmed: " + ready.Reason + ": " + ready.Message)
	}
	return nil
}

// unlessPublished returns why a mirror's list can't be written, or nil.
func unlessPublished(m *v1alpha1.InventoryMirror) error {
	if isUnpublished(m) {
		return Failure("the list can't be published: " + condition(m, v1alpha1.ConditionReady).Message)
	}
	return nil
}
