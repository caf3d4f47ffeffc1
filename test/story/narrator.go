package story

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

// narrator makes requests, and prints each with its answer.
type narrator struct {
	cluster *harness.Cluster
}

func (narrator) sayf(format string, args ...any) { fmt.Printf("   "+format+"\n", args...) }

func (n narrator) requestf(format string, args ...any) { n.sayf("> "+format, args...) }

func (n narrator) answerf(format string, args ...any) { n.sayf("  "+format, args...) }

func (n narrator) vapmirror(ctx context.Context, wantCode int, args ...string) error {
	n.requestf("vapmirror %s", strings.Join(args, " "))
	outcome, err := harness.Command(ctx, n.cluster.Kubeconfig, "", harness.Program("vapmirror"), args...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(outcome.Stdout + outcome.Stderr) {
		n.answerf("%s", strings.TrimRight(line, "\n"))
	}
	if outcome.Code != wantCode {
		return fmt.Errorf("vapmirror exited with %d, not %d", outcome.Code, wantCode)
	}
	return nil
}

func (n narrator) admitted(ctx context.Context, name, class string) error {
	n.requestf("create Deployment %s on %s", name, class)
	if err := harness.Eventually(ctx, func() error { return n.cluster.Create(ctx, harness.Deployment(Namespace, name, class, 1)) }); err != nil {
		return err
	}
	n.answerf("admitted")
	return nil
}

func (n narrator) refused(ctx context.Context, name, class, because string) error {
	n.requestf("create Deployment %s on %s", name, cmp.Or(class, "no class"))
	return n.awaitRefusal(ctx, because, func(dryRun []string) error {
		return n.cluster.Create(ctx, harness.Deployment(Namespace, name, class, 1), &client.CreateOptions{DryRun: dryRun})
	})
}

// awaitRefusal waits with dry runs until a change has reached admission, and then makes the real request.
func (n narrator) awaitRefusal(ctx context.Context, because string, request func(dryRun []string) error) error {
	var refusal error
	try := func(dryRun ...string) error {
		refusal = request(dryRun)
		if refusal == nil || !strings.Contains(refusal.Error(), because) {
			return errors.Join(fmt.Errorf("want a refusal with %q", because), refusal)
		}
		return nil
	}
	if err := harness.Eventually(ctx, func() error { return try(metav1.DryRunAll) }); err != nil {
		return err
	}
	if err := try(); err != nil {
		return err
	}
	n.answerf("refused: %v", refusal)
	return nil
}

func (n narrator) showMirror(ctx context.Context, state v1alpha1.MirrorState) error {
	n.requestf("get InventoryMirror %s", MirrorName)
	mirror, err := n.cluster.WaitForState(ctx, MirrorName, state)
	if err != nil {
		return err
	}
	n.answerf("%s: %s", state, meta.FindStatusCondition(mirror.Status.Conditions, v1alpha1.ConditionReady).Message)
	return n.showList(ctx)
}

// showList waits until the list has one head and one set of shards, and prints what a policy reads in them.
func (n narrator) showList(ctx context.Context) error {
	n.requestf("get the list's shards, head and timer")
	var lines []string
	err := harness.Eventually(ctx, func() error {
		shards, shardsErr := n.describeShards(ctx)
		head, timer, leaseErr := n.describeLease(ctx)
		lines = []string{shards, head, timer}
		return errors.Join(shardsErr, leaseErr)
	})
	for _, line := range lines {
		n.answerf("%s", line)
	}
	return err
}

func (n narrator) describeShards(ctx context.Context) (string, error) {
	shards, err := n.cluster.Params(ctx, MirrorName, param.RoleShard)
	if err != nil || len(shards) != 1 {
		return "", errors.Join(err, fmt.Errorf("the list has %d shards", len(shards)))
	}
	entries, err := param.ReadEntries(shards...)
	return fmt.Sprintf("shard  ConfigMap %s: entries %v", shards[0].Name, slices.Sorted(maps.Keys(entries))), err
}

func (n narrator) describeLease(ctx context.Context) (head, timer string, err error) {
	heads, err := n.cluster.Params(ctx, MirrorName, param.RoleHead)
	if err != nil || len(heads) != 1 {
		return "", "", errors.Join(err, fmt.Errorf("the list has %d heads", len(heads)))
	}
	spec, err := param.ReadHead(heads[0])
	if err != nil {
		return "", "", err
	}
	head = fmt.Sprintf("head   ConfigMap %s: lease until %s, keeps %v", heads[0].Name, clock(spec.ValidUntil.Time), slices.Sorted(maps.Keys(spec.Keep)))
	deleted := heads[0].DeletionTimestamp
	switch {
	case deleted != nil:
		return head + "; deleted by Kubernetes at " + clock(deleted.Time) + ", and held by its finalizer", "timer  gone", nil
	case spec.Narrowed:
		return head + "; narrowed", "timer  none, in a freeze", nil
	case len(heads[0].OwnerReferences) == 0:
		return "", "", errors.New("no timer owns the head")
	}
	var job batchv1.Job
	if err := n.cluster.Get(ctx, client.ObjectKey{Namespace: heads[0].Namespace, Name: heads[0].OwnerReferences[0].Name}, &job); err != nil {
		return "", "", err
	}
	end, runs := harness.TimerEnd(&job)
	if !runs {
		return "", "", errors.New("the timer doesn't run")
	}
	return head, fmt.Sprintf("timer  Job %s: has no Pod, owns the head, and is deleted at %s", job.Name, clock(end)), nil
}

func clock(t time.Time) string { return t.UTC().Format(time.TimeOnly) }
