package faults

import (
	"context"
	"errors"
	"sync"
	"syscall"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

// controlPlane has the faults of the API server and the controller manager, which take turns.
type controlPlane struct {
	cluster *harness.Cluster
	turn    sync.Mutex
}

func (p *controlPlane) inject(ctx context.Context, f fault) error {
	p.turn.Lock()
	defer p.turn.Unlock()
	if f.kind == pauseManager {
		manager := p.cluster.ControllerManager()
		err := manager.Signal(syscall.SIGSTOP)
		sleep(ctx, f.duration)
		return errors.Join(err, manager.Signal(syscall.SIGCONT))
	}
	// A controller manager also exits when it can't reach the API server to renew its leader lease.
	p.cluster.StopControllerManager()
	if f.kind == stopManager {
		sleep(ctx, f.duration)
	} else if err := p.cluster.RestartAPIServer(); err != nil {
		return err
	}
	return p.cluster.StartControllerManager()
}

// awaitTimers returns once Kubernetes has finished a new Job, deleted it, and collected what it owned.
func (p *controlPlane) awaitTimers(ctx context.Context) error {
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "canary-"},
		Spec: batchv1.JobSpec{
			Completions: new(int32(0)), TTLSecondsAfterFinished: new(int32(0)),
			Template: corev1.PodTemplateSpec{Spec: harness.PodSpec("")},
		},
	}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	if err := p.cluster.Create(ctx, job); err != nil {
		return err
	}
	owner := metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID}
	owned := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Name, OwnerReferences: []metav1.OwnerReference{owner}}}
	if err := p.cluster.Create(ctx, owned); err != nil {
		return err
	}
	return harness.Eventually(ctx, func() error {
		if !apierrors.IsNotFound(p.cluster.Get(ctx, client.ObjectKeyFromObject(owned), owned)) {
			return errors.New("the controller manager doesn't end timers")
		}
		return nil
	})
}
