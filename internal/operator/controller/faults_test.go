package controller

import (
	"errors"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// failure is a way in which a write can go wrong.
type failure string

const (
	// refused writes have no effect.
	refused failure = "refused"
	// replyLost writes take effect, and the controller gets an error all the same.
	replyLost failure = "reply lost"
	// conflict means that someone else got there first.
	conflict failure = "conflict"
	// locked means that every write of that object is refused until the story ends, as by a webhook.
	locked failure = "locked"
	// crash means that the process dies just before the write, and that a new one starts.
	crash failure = "crash"
	// deposed means that the process hangs just before the write, while a new leader takes over and withdraws a key. It
	// then goes on, with the cache that it had, as if it still led.
	deposed failure = "deposed"
)

var failures = []failure{refused, replyLost, conflict, locked, crash, deposed}

var errInjected = apierrors.NewInternalError(errors.New("an injected fault"))

// fault makes one write of a story fail.
type fault struct {
	failure failure
	write   write
	// skip is the number of such writes that succeed first.
	skip  int
	fired bool
	// before is what the cluster held when the fault fired.
	before snapshot
	// retries counts the reconciles that a lock has failed.
	retries int
	// successorApproves, if set, is the answer that a deposed leader's successor gets.
	successorApproves []string
	// afterStaleWrite is what the cluster held once the deposed leader had sent the write at which it hung.
	afterStaleWrite snapshot
	// leftBySuccessor is what admission read just before a deposed leader went on.
	leftBySuccessor map[objectID]verdicts
}

// locks reports whether an object can't be written at present. The fault may be nil.
func (f *fault) locks(id objectID) bool {
	return f != nil && f.fired && f.failure == locked && f.write.object == id
}

// locksParam reports whether a lock may keep a param from refusing. Any shard can refuse for a head that is locked.
func (f *fault) locksParam(id objectID) bool {
	return f.locks(id) || id == lookupID && f != nil && f.locks(f.write.object) && strings.HasPrefix(f.write.object.name, testName+"-shard-")
}

// locksTimer reports whether a lock may keep a timer from ending with its list.
func (f *fault) locksTimer() bool { return f.locks(timerID) || f.locks(headID) }

// refusedTimer reports whether a write of the timer was refused. The head is then written regardless.
func (f *fault) refusedTimer() bool {
	return f != nil && f.fired && f.failure == refused && f.write.object == timerID
}

// backoff is the pause after a failed reconcile. Under a lock it grows far beyond the controller's, to save the test's time.
func (f *fault) backoff() time.Duration {
	if f.failure == locked {
		f.retries++
		return testLease / 16 << min(f.retries, 12)
	}
	return minBackoff
}

// conflicted reports whether a write of an object has met a conflict. The fault may be nil.
func (f *fault) conflicted(id objectID) bool {
	return f != nil && f.fired && f.failure == conflict && f.write.object == id
}

// attempt is the gate for the controller's writes.
func (w *world) attempt(p *process, attempted write, send func() error) error {
	f := w.fault
	if p.crashed || f.locks(attempted.object) {
		return errInjected
	}
	w.writes = append(w.writes, attempted)
	if w.refuse != nil && w.refuse(attempted) != nil {
		return w.refuse(attempted)
	}
	sendAndCheck := func() error {
		before := w.objects
		err := send()
		if err == nil && !w.isUnchecked {
			w.requireSafe(attempted, before, p != w.leader && p.staleCache != nil)
		}
		return err
	}
	if f == nil || f.fired || f.write != attempted {
		return sendAndCheck()
	}
	if f.skip > 0 {
		f.skip--
		return sendAndCheck()
	}
	f.fired, f.before = true, w.objects
	switch f.failure {
	case replyLost:
		require.NoError(w.t, sendAndCheck())
	case conflict:
		if attempted.verb != create {
			return apierrors.NewConflict(schema.GroupResource{}, attempted.object.name, errors.New("it was modified"))
		}
		require.NoError(w.t, sendAndCheck())
		return apierrors.NewAlreadyExists(schema.GroupResource{}, attempted.object.name)
	case crash:
		p.crashed = true
	case deposed:
		p.staleCache = w.objects
		time.Sleep(time.Second)
		w.succeed(f.successorApproves)
		f.leftBySuccessor = w.params(w.objects)
		err := sendAndCheck()
		f.afterStaleWrite = w.objects
		return err
	}
	return errInjected
}

// succeed has a new leader take over and withdraw a key. Given keys, its first poll admits those before it reconciles.
func (w *world) succeed(keys []string) {
	if keys != nil {
		w.leader = w.newProcess()
		w.leader.pollers.ensure(w.mirror())
		w.approve(keys...)
		return
	}
	w.replaceLeader()
	if len(w.approved) > 2 {
		w.approve(w.approved[1])
	} else {
		w.approve("b") // There is nothing to withdraw yet.
	}
}

// recoverFromFault does what follows the reconcile in which a process crashed or was deposed.
func (w *world) recoverFromFault(p *process) {
	switch {
	case p.crashed:
		w.replaceLeader()
		w.poll()
	case p != w.leader && p.staleCache != nil:
		w.reconcile(p, mirrorRequest)
		w.reconcile(p, configMapRequest)
		w.reconcile(p, historyRequest)
		w.wait(time.Second) // The successor removes what was added, which could only refuse more.
		for id, p := range w.params(w.objects) {
			require.Equal(w.t, w.fault.leftBySuccessor[id], p, "a deposed leader undid its successor's write of %s", id)
		}
	}
}
