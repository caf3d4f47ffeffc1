package faults

import (
	"slices"
	"sync"
	"time"
)

// window is the time during which a fault explains something that would otherwise be a violation. A fault opens it, and
// it closes when its round has been recovered from.
type window struct {
	mu       sync.Mutex
	isOpen   bool
	closedAt time.Time
}

func (w *window) open() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isOpen = true
}

func (w *window) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isOpen {
		w.isOpen, w.closedAt = false, time.Now()
	}
}

// covers reports whether the window was open at some moment since a request was sent.
func (w *window) covers(sent time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.isOpen || sent.Before(w.closedAt)
}

// excuses are what the faults explain for one tenant.
type excuses struct {
	// frozen lets the list freeze, as its lease can't be renewed or its head is deleted.
	frozen window
	// untimed lets a backdated update pass an ended lease.
	untimed window
	// edited lets the list say whatever its editor likes.
	edited window
}

func (e *excuses) close() {
	for _, w := range []*window{&e.frozen, &e.untimed, &e.edited} {
		w.close()
	}
}

// excuse opens the windows that a fault explains. A fault that opens none must change no answer.
func excuse(f fault, round []fault, all []*tenant) {
	// The status vouches for a list whose checkpoint is gone, and is written last. A leader that stops may leave it behind.
	losesList := f.kind == deleteCheckpoint && slices.ContainsFunc(round, func(other fault) bool { return slices.Contains(clusterKinds, other.kind) })
	for number, n := range all {
		if number != f.tenant && !slices.Contains(clusterKinds, f.kind) && !slices.Contains(managerKinds, f.kind) {
			continue
		}
		stopsPolls := slices.Contains(slices.Concat(inventoryKinds, watchKinds, clusterKinds), f.kind)
		if stopsPolls && number != calmTenant || f.kind == deleteHead || f.kind == deleteTimer || losesList {
			n.frozen.open()
		}
		if slices.Contains(managerKinds, f.kind) || f.kind == restartServer || f.kind == deleteTimer && f.orphans() {
			n.untimed.open()
		}
		if f.kind == editList {
			n.edited.open()
		}
	}
}
