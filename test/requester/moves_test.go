package requester

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// move is one thing that the requester does, to a random object of some kinds.
type move struct {
	name   string
	weight int
	kinds  []string
	make   func(*tenant, context.Context, *object) error
}

var (
	everyWorkload = []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob"}
	templated     = []string{"Deployment", "ReplicationController", "StatefulSet", "DaemonSet", "CronJob"}
	scalable      = []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}
)

var moves = []move{
	{"release", 8, templated, (*tenant).release},
	{"set an image", 2, append([]string{"Pod"}, everyWorkload...), (*tenant).setImage},
	{"set an image with forged stamps", 2, templated, (*tenant).setImageWithStamps},
	{"name an image to an injector", 1, templated, (*tenant).inject},
	{"restart", 1, templated, (*tenant).restart},
	{"scale", 4, scalable, (*tenant).scale},
	{"delete", 1, everyWorkload, (*tenant).remove},
	{"disown", 1, []string{"ReplicaSet", "Pod", "ControllerRevision"}, (*tenant).disown},
	{"delete a Pod", 4, []string{"Pod"}, (*tenant).deletePod},
	{"pause or resume", 2, []string{"Deployment"}, (*tenant).pause},
	{"pause and lose the newest ReplicaSets", 2, []string{"Deployment"}, (*tenant).pauseAndPrune},
	{"roll back by annotation", 2, []string{"Deployment"}, (*tenant).rollBack},
	{"forge the desired replicas", 1, []string{"ReplicaSet"}, (*tenant).forgeDesired},
	{"suspend or resume", 1, []string{"Job", "CronJob"}, (*tenant).suspend},
	{"change the strategy", 5, []string{"StatefulSet", "DaemonSet"}, (*tenant).changeStrategy},
	{"forge a Pod's revision", 1, []string{"StatefulSet"}, (*tenant).forgeLabel},
	{"forge the status", 2, []string{"StatefulSet"}, (*tenant).forgeStatus},
	{"replace the current revision", 2, []string{"StatefulSet"}, (*tenant).replaceRevision},
	{"create", 1, nil, (*tenant).create},
	{"create a Pod", 1, nil, (*tenant).createPod},
}

// situationMoves returns the moves that depend on who keeps the list, and on whether they still can.
func (t *tenant) situationMoves() []move {
	withdraw := move{"withdraw what was released", 6, nil, (*tenant).withdraw}
	switch {
	case t.list.inventory == nil:
		return []move{withdraw, {"freeze or thaw", 1, nil, (*tenant).freeze}}
	case t.list.isLapsed():
		return []move{{"release with forged stamps", 8, templated, (*tenant).releaseWithStamps}}
	default:
		return []move{withdraw}
	}
}

// errFailed marks an error of the test's own steps, unlike a request that the server turns down.
var errFailed = errors.New("the test failed")

func (t *tenant) move(ctx context.Context) error {
	var possible []move
	for _, m := range slices.Concat(moves, t.situationMoves()) {
		if m.kinds == nil || len(t.seen.of(m.kinds...)) > 0 {
			possible = append(possible, slices.Repeat([]move{m}, m.weight)...)
		}
	}
	m := pick(t.Rand, possible...)
	if len(t.seen.of(t.kind.Kind)) == 0 && !t.list.isLapsed() && t.IntN(3) > 0 {
		m = move{name: "create", make: (*tenant).create}
	}
	target := &object{}
	if m.kinds != nil {
		target = pick(t.Rand, t.seen.of(m.kinds...)...).DeepCopy()
	}
	t.note("%s: %s %s", m.name, target.GetKind(), target.GetName())
	switch err := m.make(t, ctx, target); {
	case errors.Is(err, errFailed):
		return err
	case err == nil:
		t.count(admitted)
	case strings.Contains(err.Error(), "ValidatingAdmissionPolicy"):
		t.count(refused)
		t.count("  " + m.name + ", refused")
		t.amend("(refused)")
	default:
		t.count("moves turned down for another reason")
		t.amend("(" + string(apierrors.ReasonForError(err)) + ")")
	}
	return nil
}

func failed(err error) error {
	if err != nil {
		return errors.Join(errFailed, err)
	}
	return nil
}

// anyKey is as often allowed as not.
func (t *tenant) anyKey() string {
	ended, next := t.list.waivers()
	return pick(t.Rand, neverListed, ended, next, pick(t.Rand, t.list.keys...), pick(t.Rand, t.list.keys...), t.goodKey())
}

func (t *tenant) goodKey() string {
	if len(t.list.listed) == 0 {
		return t.list.keys[0]
	}
	return pick(t.Rand, t.list.listed...)
}

func (t *tenant) image(key string) string { return key + "/app:" + pick(t.Rand, "1", "2", "stuck") }

// bringIn makes a request that gives an object a key, which must be refused unless the key is allowed or the object has it.
func (t *tenant) bringIn(o *object, key string, request func() error) error {
	mayPass := t.list.allows(key) || o != nil && slices.Contains(keysOf(o), key)
	t.amend(key)
	err := request()
	if err == nil && !mayPass {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.violate("%s was admitted", key)
		delete(t.gone, key)
	}
	return err
}

// patch sends a merge patch that sets the field at a path.
func (t *tenant) patch(ctx context.Context, o *object, value any, path ...string) error {
	t.amend(fmt.Sprint(path[len(path)-1], "=", value))
	return t.requester.Patch(ctx, o, mergePatch(value, path...))
}

func mergePatch(value any, path ...string) client.Patch {
	body := &object{Object: map[string]any{}}
	_ = unstructured.SetNestedField(body.Object, value, path...) // The map is empty.
	return client.RawPatch(types.MergePatchType, toJSON(body.Object))
}

func imageOperation(o *object, image string) map[string]any {
	return map[string]any{"op": "replace", "path": "/" + strings.Join(append(templatePath(o), "spec/containers/0/image"), "/"), "value": image}
}

func (t *tenant) setImageTo(ctx context.Context, o *object, key string) error {
	return t.bringIn(o, key, func() error {
		return t.requester.Patch(ctx, o, client.RawPatch(types.JSONPatchType, toJSON([]any{imageOperation(o, t.image(key))})), t.newManager())
	})
}

// newManager gives a request a stamp of its own, though it may come in the same second as the last.
func (t *tenant) newManager() client.FieldOwner {
	return client.FieldOwner(fmt.Sprint("tool-", t.IntN(4)))
}

func (t *tenant) release(ctx context.Context, o *object) error {
	return t.setImageTo(ctx, o, t.goodKey())
}

func (t *tenant) setImage(ctx context.Context, o *object) error {
	return t.setImageTo(ctx, o, t.anyKey())
}

func (t *tenant) inject(ctx context.Context, o *object) error {
	key := t.anyKey()
	return t.bringIn(o, key, func() error {
		return t.patch(ctx, o, key+"/proxy:1", append(templatePath(o), "metadata", "annotations", injected)...)
	})
}

func (t *tenant) restart(ctx context.Context, o *object) error {
	return t.patch(ctx, o, fmt.Sprint(t.IntN(1000)), append(templatePath(o), "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")...)
}

func (t *tenant) scale(ctx context.Context, o *object) error {
	replicas := pick[int64](t.Rand, 0, 1, 2, 2, 3)
	if t.IntN(2) == 0 {
		return t.patch(ctx, o, replicas, "spec", "replicas")
	}
	t.amend(fmt.Sprint("scale=", replicas))
	return t.requester.SubResource("scale").Patch(ctx, o, mergePatch(replicas, "spec", "replicas"))
}

func (t *tenant) remove(ctx context.Context, o *object) error {
	policy := pick(t.Rand, metav1.DeletePropagationOrphan, metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground)
	t.amend(string(policy))
	return t.requester.Delete(ctx, o, client.PropagationPolicy(policy))
}

func (t *tenant) disown(ctx context.Context, o *object) error {
	return t.requester.Patch(ctx, o, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"ownerReferences":null,"labels":{"app":"another"}}}`)))
}

func (t *tenant) deletePod(ctx context.Context, pod *object) error {
	if err := t.requester.Delete(ctx, pod); err != nil {
		return err
	}
	return failed(t.awaitReplacement(ctx, pod))
}

func (t *tenant) suspend(ctx context.Context, o *object) error {
	return t.patch(ctx, o, t.IntN(2) == 0, "spec", "suspend")
}

// withdraw takes the keys off the list that some object has, and more often those of an earlier template.
func (t *tenant) withdraw(ctx context.Context, _ *object) error {
	present := t.IntN(4) == 0
	for _, o := range t.seen {
		t.list.listed = slices.DeleteFunc(t.list.listed, func(key string) bool {
			isPresent := slices.ContainsFunc(t.seen.of(t.kind.Kind), func(top *object) bool { return slices.Contains(keysOf(top), key) })
			return slices.Contains(keysOf(o), key) && (present || !isPresent)
		})
	}
	t.amend(fmt.Sprint("leaves ", t.list.listed))
	return failed(t.list.publish(ctx))
}

func (t *tenant) freeze(ctx context.Context, _ *object) error {
	t.list.frozen = !t.list.frozen && t.IntN(2) == 0
	t.amend(fmt.Sprint("frozen=", t.list.frozen))
	if !t.list.frozen {
		t.forgive()
	}
	return failed(t.list.publish(ctx))
}

func (t *tenant) create(ctx context.Context, _ *object) error {
	key := pick(t.Rand, t.goodKey(), t.goodKey(), t.anyKey())
	return t.bringIn(nil, key, func() error { return t.requester.Create(ctx, t.newWorkload(t.kind, t.image(key))) })
}

func (t *tenant) createPod(ctx context.Context, _ *object) error {
	key := t.anyKey()
	pod := parse(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: app-%d, labels: {app: %s}}, spec: {containers: [{name: app, image: %q}]}}`,
		t.namespace, t.IntN(5), pick(t.Rand, workloadName, "another"), t.image(key))
	if owners := t.seen.of(t.kind.PodOwner().Kind); len(owners) > 0 && t.IntN(2) == 0 {
		pod.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owners[0], owners[0].GroupVersionKind())})
	}
	return t.bringIn(nil, key, func() error { return t.requester.Create(ctx, pod) })
}

func (t *tenant) newWorkload(kind workload.Kind, image string) *object {
	template := fmt.Sprintf("template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: %q}]", image)
	selector := "selector: {matchLabels: {app: app}}, "
	spec := map[string]string{
		"Deployment": selector + "replicas: 2, " + pick(t.Rand, "", "paused: true, ", "strategy: {type: Recreate}, ",
			"strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 2}}, ", "strategy: {rollingUpdate: {maxUnavailable: 2}}, ") + template + "}}",
		"ReplicaSet":            selector + template + "}}",
		"ReplicationController": template + "}}",
		"StatefulSet":           selector + "podManagementPolicy: Parallel, replicas: " + pick(t.Rand, "1", "1", "2") + ", " + template + "}}",
		"DaemonSet":             selector + template + "}}",
		"Job":                   template + ", restartPolicy: Never}}",
		"CronJob":               "schedule: '* * * * *', jobTemplate: {spec: {" + template + ", restartPolicy: Never}}}}",
	}[kind.Kind]
	return parse("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}",
		kind.GroupKind().WithVersion("v1").GroupVersion(), kind.Kind, t.namespace, workloadName, spec)
}
