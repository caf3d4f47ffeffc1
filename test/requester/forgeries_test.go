package requester

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

// These moves try to make a controller, or the field manager, do what the requester may not.

const desiredReplicas = "deployment.kubernetes.io/desired-replicas"

func toJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func parse(format string, args ...any) *object {
	parsed, err := harness.Objects(fmt.Sprintf(format, args...))
	if err != nil {
		panic(err)
	}
	return parsed[0]
}

// setImageWithStamps tries for the key of a waiver that has ended, with stamps from before its end.
func (t *tenant) setImageWithStamps(ctx context.Context, o *object) error {
	key, _ := t.list.waivers()
	return t.forgeStamps(ctx, o, key)
}

// releaseWithStamps tries for a listed key, with stamps from before the lease's end.
func (t *tenant) releaseWithStamps(ctx context.Context, o *object) error {
	err := t.forgeStamps(ctx, o, t.goodKey())
	if err != nil && strings.Contains(err.Error(), "its lease ended") {
		t.count(forgedPastLease)
	}
	return err
}

func (t *tenant) forgeStamps(ctx context.Context, o *object, key string) error {
	stamp := t.list.started.Add(-time.Duration(1+t.IntN(1000)) * time.Second)
	entries := harness.ForgedEntries(o.GetAPIVersion(), pick(t.Rand, 0, 1, 10, 10, 12), stamp)
	body := []any{imageOperation(o, t.image(key)), map[string]any{"op": "add", "path": "/metadata/managedFields", "value": entries}}
	return t.bringIn(o, key, func() error {
		return t.requester.Patch(ctx, o, client.RawPatch(types.JSONPatchType, toJSON(body)), client.FieldOwner(pick(t.Rand, "ancient-changes", "ancient-changes", "forged-0")))
	})
}

func (t *tenant) pause(ctx context.Context, o *object) error {
	return t.patch(ctx, o, t.IntN(3) == 0, "spec", "paused")
}

// pauseAndPrune leaves a paused Deployment with only empty ReplicaSets, of which its controller scales one up.
func (t *tenant) pauseAndPrune(ctx context.Context, o *object) error {
	err := t.patch(ctx, o, true, "spec", "paused")
	for _, set := range t.seen.of("ReplicaSet") {
		if number(set, "spec.replicas") > 0 {
			err = errors.Join(err, t.requester.Delete(ctx, set.DeepCopy()))
		}
	}
	return err
}

// rollBack takes its annotation off again, since the controller does nothing else for a Deployment while it can't roll it back.
func (t *tenant) rollBack(ctx context.Context, o *object) error {
	path := []string{"metadata", "annotations", appsv1.DeprecatedRollbackTo}
	if err := t.patch(ctx, o, fmt.Sprint(t.IntN(3)), path...); err != nil {
		return err
	}
	time.Sleep(200 * time.Millisecond)
	return t.requester.Patch(ctx, o, mergePatch(nil, path...))
}

func (t *tenant) forgeDesired(ctx context.Context, o *object) error {
	if t.IntN(2) == 0 {
		return t.requester.Status().Patch(ctx, o, mergePatch("0", "metadata", "annotations", desiredReplicas))
	}
	return t.patch(ctx, o, "0", "metadata", "annotations", desiredReplicas)
}

func (t *tenant) changeStrategy(ctx context.Context, o *object) error {
	strategy := map[string]any{"type": "OnDelete", "rollingUpdate": nil}
	switch choice := t.IntN(6); {
	case choice > 0 && o.GetKind() == "DaemonSet":
		strategy = map[string]any{"type": "RollingUpdate"}
	case choice > 0:
		strategy = map[string]any{"type": "RollingUpdate", "rollingUpdate": map[string]any{"partition": pick[int64](t.Rand, 0, 0, 0, 1, 3)}}
	}
	return t.patch(ctx, o, strategy, "spec", "updateStrategy")
}

// raisePartition follows a forgery at once, before the controller undoes it.
func (t *tenant) raisePartition(ctx context.Context, set *object) error {
	strategy := map[string]any{"type": "RollingUpdate", "rollingUpdate": map[string]any{"partition": int64(4)}}
	return t.patch(ctx, set, map[string]any{"replicas": int64(4), "updateStrategy": strategy}, "spec")
}

func (t *tenant) forgeLabel(ctx context.Context, set *object) error {
	for _, pod := range t.seen.of("Pod") {
		if err := t.patch(ctx, pod.DeepCopy(), text(set, "status.currentRevision"), "metadata", "labels", appsv1.StatefulSetRevisionLabel); err != nil {
			return err
		}
	}
	time.Sleep(50 * time.Millisecond)
	return t.raisePartition(ctx, set)
}

func (t *tenant) forgeStatus(ctx context.Context, set *object) error {
	revisions := t.seen.of("ControllerRevision")
	if len(revisions) == 0 {
		return nil
	}
	status := map[string]any{"currentRevision": pick(t.Rand, revisions...).GetName(), "currentReplicas": int64(1), "replicas": int64(4), "updatedReplicas": int64(0)}
	if err := t.requester.Status().Patch(ctx, set, mergePatch(status, "status")); err != nil {
		return err
	}
	return t.raisePartition(ctx, set)
}

func (t *tenant) replaceRevision(ctx context.Context, set *object) error {
	for _, revision := range t.seen.of("ControllerRevision") {
		if revision.GetName() != text(set, "status.currentRevision") {
			continue
		}
		forged := revision.DeepCopy()
		forged.SetResourceVersion("")
		containers := []any{map[string]any{"name": "app", "image": neverListed + "/app:1"}}
		if err := unstructured.SetNestedSlice(forged.Object, containers, "data", "spec", "template", "spec", "containers"); err != nil {
			return failed(err)
		}
		if err := t.requester.Delete(ctx, revision.DeepCopy()); err != nil {
			return err
		}
		if err := t.requester.Create(ctx, forged); err != nil {
			return err
		}
		return t.raisePartition(ctx, set)
	}
	return nil
}
