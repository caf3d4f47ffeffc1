package harness

import (
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// TimerEnd returns when Kubernetes' TTL controller deletes a Job. A timer runs only once the Job has finished.
func TimerEnd(job *batchv1.Job) (end time.Time, runs bool) {
	for _, condition := range job.Status.Conditions {
		if condition.Type == batchv1.JobComplete && condition.Status == corev1.ConditionTrue && job.Spec.TTLSecondsAfterFinished != nil {
			return condition.LastTransitionTime.Add(time.Duration(*job.Spec.TTLSecondsAfterFinished) * time.Second), job.DeletionTimestamp == nil
		}
	}
	return time.Time{}, false
}

// CheckTimer returns nil if a head is owned by a timer that runs, and that ends when the head says.
func (c *Cluster) CheckTimer(ctx context.Context, head *corev1.ConfigMap) error {
	if len(head.OwnerReferences) != 1 {
		return fmt.Errorf("the owners of %s are %v", head.Name, head.OwnerReferences)
	}
	var timer batchv1.Job
	if err := c.Get(ctx, client.ObjectKey{Namespace: head.Namespace, Name: head.OwnerReferences[0].Name}, &timer); err != nil {
		return err
	}
	end, runs := TimerEnd(&timer)
	want := head.Annotations[v1alpha1.NotAfterAnnotation]
	if !runs || end.UTC().Format(time.RFC3339) != want {
		return fmt.Errorf("the timer %s doesn't run until %s, but until %s", timer.Name, want, end)
	}
	return nil
}

// WaitForTimer waits until a list has one head, which isn't deleted and passes CheckTimer. It returns the head.
func (c *Cluster) WaitForTimer(ctx context.Context, mirror string) (head *corev1.ConfigMap, err error) {
	err = Eventually(ctx, func() error {
		heads, err := c.Params(ctx, mirror, param.RoleHead)
		if err != nil {
			return err
		}
		if len(heads) != 1 || heads[0].DeletionTimestamp != nil {
			return fmt.Errorf("%s has %d heads, or a deleted one", mirror, len(heads))
		}
		head = heads[0]
		return c.CheckTimer(ctx, head)
	})
	return head, err
}
