package faults

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/vapmirror/vapmirror/test/harness"
)

const restartDelay = 500 * time.Millisecond

// replicas are the two controllers, and the kubelet that restarts them.
type replicas struct {
	cluster    *harness.Cluster
	kubeconfig string

	mu    sync.Mutex
	slots [2]*replica
	// holds counts the faults that keep exited controllers from being restarted.
	holds int
	// crashes holds the logs of controllers that panicked.
	crashes []string
}

type replica struct {
	*harness.Process
	pauses int
}

// restartExited is the only help that a controller ever gets.
func (r *replicas) restartExited() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for index, old := range r.slots {
		if r.holds > 0 || old != nil && !old.Exited() {
			continue
		}
		if old != nil {
			if log := old.Log(); strings.Contains(log, "panic") || strings.Contains(log, "fatal error:") {
				r.crashes = append(r.crashes, log)
			}
		}
		process, err := r.cluster.StartController("--kubeconfig", r.kubeconfig, "--leader-elect", "--leader-elect-lease-duration=3s")
		if err != nil {
			return err
		}
		r.slots[index] = &replica{Process: process}
	}
	return nil
}

func (r *replicas) both() []*replica {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.slots[:])
}

// leader waits for a running leader. The Lease names no process, but a controller logs its election
// and exits when it loses.
func (r *replicas) leader(ctx context.Context) (leader *replica, err error) {
	err = harness.Eventually(ctx, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, leader = range r.slots {
			if leader.pauses == 0 && !leader.Exited() && strings.Contains(leader.Log(), "acquired lease") {
				return nil
			}
		}
		return errors.New("no controller leads")
	})
	return leader, err
}

func (r *replicas) inject(ctx context.Context, f fault) error {
	switch f.kind {
	case pauseBoth:
		r.pause(ctx, f.duration, r.both()...)
		return nil
	case killBoth:
		r.hold(1)
		defer r.hold(-1)
		for _, victim := range r.both() {
			victim.Kill()
		}
		sleep(ctx, f.duration)
		return nil
	}
	leader, err := r.leader(ctx)
	if err != nil {
		return err
	}
	switch f.kind {
	case killLeader:
		leader.Kill()
	case pauseLeader:
		r.pause(ctx, f.duration, leader)
	case handOver:
		_ = leader.Signal(syscall.SIGTERM) // Another fault may have ended it.
	}
	return nil
}

func (r *replicas) hold(change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holds += change
}

// pause counts, so that the end of one pause doesn't cut short another.
func (r *replicas) pause(ctx context.Context, duration time.Duration, victims ...*replica) {
	count := func(change int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, victim := range victims {
			signal := syscall.SIGSTOP
			if victim.pauses += change; victim.pauses == 0 {
				signal = syscall.SIGCONT
			}
			_ = victim.Signal(signal) // Another fault may have ended it.
		}
	}
	count(1)
	sleep(ctx, duration)
	count(-1)
}
