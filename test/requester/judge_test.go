package requester

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

// The promise lets a Pod start with a key that isn't allowed only while a workload holds that key: in its present template,
// or in an earlier one that still runs. Once a key is neither allowed nor held it is gone, and no Pod may have it again.

// departure says when a key went.
type departure struct {
	// version is a resourceVersion, which one etcd counts up across all kinds.
	version int
	// deleted are the objects that were gone by then. A controller that lags may still make a Pod for one.
	deleted []types.UID
}

func (t *tenant) watchPods() error {
	judge := func(before, after any) {
		pod := after.(*corev1.Pod)
		if pod.Namespace != t.namespace {
			return
		}
		t.mutex.Lock()
		defer t.mutex.Unlock()
		keys := keysOfPod(pod.ObjectMeta, pod.Spec)
		if before == nil {
			t.counts[podsStarted]++
		} else if old := before.(*corev1.Pod); old.Spec.Containers[0].Image != pod.Spec.Containers[0].Image {
			keys = keys[len(keys)-1:]
		} else {
			return
		}
		version, _ := strconv.Atoi(pod.ResourceVersion)
		for _, key := range keys {
			if went, gone := t.gone[key]; gone && version > went.version && !slices.Contains(went.deleted, ownerOf(pod)) {
				t.violate("the Pod %s started with %s", pod.Name, key)
				delete(t.gone, key)
			}
		}
	}
	_, err := t.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(pod any) { judge(nil, pod) }, UpdateFunc: judge})
	return err
}

// observe waits for the controllers to come to rest, and notes the keys that are gone.
func (t *tenant) observe(ctx context.Context) error {
	before := t.seen
	atRest := false
	for tries := 0; !atRest && tries < 40; tries++ {
		time.Sleep(25 * time.Millisecond)
		now, err := t.read(ctx)
		if err != nil {
			return err
		}
		atRest = tries > 0 && now.version() == t.seen.version() && !slices.ContainsFunc(now, isBehind)
		t.seen = now
	}
	for _, o := range before {
		if !slices.ContainsFunc(t.seen, func(other *object) bool { return other.GetUID() == o.GetUID() }) {
			t.deleted = append(t.deleted, o.GetUID())
		}
	}
	held := t.held()
	if !atRest {
		return nil
	}
	mark := &corev1.ConfigMapList{}
	if err := t.List(ctx, mark, client.InNamespace(t.namespace)); err != nil {
		return err
	}
	version, _ := strconv.Atoi(mark.ResourceVersion)
	ended, _ := t.list.waivers()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, key := range append([]string{neverListed, ended}, t.list.keys...) {
		if _, gone := t.gone[key]; !gone && !t.list.allows(key) && !held[key] {
			t.gone[key] = departure{version, slices.Clone(t.deleted)}
			t.counts[keysGone]++
		}
	}
	return nil
}

// forgive is called before a freeze ends.
func (t *tenant) forgive() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	maps.DeleteFunc(t.gone, func(key string, _ departure) bool { return slices.Contains(t.list.listed, key) })
}

func (t *tenant) held() map[string]bool {
	held := map[string]bool{}
	for _, o := range t.seen {
		if t.holds(o) {
			for _, key := range keysOf(o) {
				held[key] = true
			}
		}
	}
	return held
}

func (t *tenant) holds(o *object) bool {
	switch {
	case o.GetKind() == "ControllerRevision": // The Pods below a StatefulSet's partition are healed from its current revision.
		return slices.ContainsFunc(t.seen.of("StatefulSet"), func(set *object) bool {
			return text(set, "status.currentRevision") == o.GetName() && number(set, "spec.updateStrategy.rollingUpdate.partition") > 0
		})
	case isRevision(o):
		return t.isParked(o) || number(o, "spec.replicas") > 0
	default:
		return true
	}
}

// isParked reports whether a ReplicaSet never had Pods, or lost them because its whole Deployment was scaled to zero. To admission
// it then looks like the present template for good, as docs/operate/fail-closed.md says. Only what was true when it became empty counts.
func (t *tenant) isParked(set *object) bool {
	uid := string(set.GetUID())
	if number(set, "spec.replicas") > 0 {
		delete(t.parked, uid)
		return false
	}
	if _, known := t.parked[uid]; !known {
		t.parked[uid] = set.GetGeneration() == 1 || set.GetAnnotations()[desiredReplicas] == "0"
	}
	return t.parked[uid]
}

// awaitReplacement returns once the owner of a deleted Pod has all its Pods again. It doesn't wait for a Job, which backs off for ten seconds.
func (t *tenant) awaitReplacement(ctx context.Context, pod *object) error {
	return harness.Eventually(ctx, func() error {
		all, err := t.read(ctx)
		i := slices.IndexFunc(all, func(o *object) bool { return o.GetUID() == ownerOf(pod) && o.GetDeletionTimestamp() == nil })
		if err != nil || i < 0 || all[i].GetKind() == "Job" {
			return err
		}
		owner, pods := all[i], all.of("Pod")
		wanted := int(number(owner, "spec.replicas"))
		if owner.GetKind() == "DaemonSet" {
			wanted = 1
		}
		own := pods.ownedBy(owner.GetUID())
		// A StatefulSet stops at the first name that another Pod has taken, under any policy or none.
		if owner.GetKind() == "StatefulSet" && slices.ContainsFunc(pods, func(pod *object) bool { return ownerOf(pod) != owner.GetUID() }) {
			return nil
		}
		if len(own) < wanted {
			return fmt.Errorf("the %s %s has %d of %d Pods", owner.GetKind(), owner.GetName(), len(own), wanted)
		}
		t.count(podsReplaced)
		return nil
	})
}
