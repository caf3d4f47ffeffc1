package harness

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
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
