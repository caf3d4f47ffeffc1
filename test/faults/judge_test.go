package faults

import (
	"time"
)

// judge holds an answer against the promise, and against what the faults explain.
func (n *tenant) judge(a answer) {
	if n.edited.covers(a.sent) || a.isBackdated && n.untimed.covers(a.sent) {
		n.stats.excusedOne()
		return
	}
	n.stats.probed(n, a)
	// Whatever its inventory has said, the list admits these keys unless it is frozen.
	isAlwaysGood := a.class == kept || a.class == lasting && !n.inventory.denies || a.class == neverListed && n.inventory.denies
	switch {
	case a.outcome == unbound, a.outcome == refused && isAlwaysGood, a.outcome == frozen && a.class == kept:
		n.stats.violated("%s: the %s key %s was refused: %v", n.name, a.class, a.key, a.err)
	case a.outcome == frozen:
		n.judgeFreeze(a)
	case a.outcome == admitted && a.class != kept:
		n.frozenSince = time.Time{}
		n.judgeAdmission(a)
	}
}

func (n *tenant) judgeAdmission(a answer) {
	bound := n.maxStaleness + grace
	if a.isBackdated {
		bound += timerGrace
	}
	// The bound counts from when the key was last listed or, under a Denylist, from the inventory's last answer.
	since := n.inventory.lastListed(a.key)
	if n.inventory.denies {
		since = n.inventory.lastAnswered()
		if denied, isDenied := n.inventory.deniedSince(a.key); isDenied && denied.Before(since) {
			since = denied
		}
	}
	age := max(a.sent.Sub(since), a.stamp.Sub(since))
	switch {
	case since.IsZero():
		n.stats.violated("%s: the %s key %s was admitted, though no answer has allowed it", n.name, a.class, a.key)
	case age > bound:
		n.stats.violated("%s: the %s key %s was admitted %s after an answer last allowed it (backdated: %t)", n.name, a.class, a.key, age, a.isBackdated)
	case n.maxStaleness == maxStaleness:
		n.stats.admittedAt(age, a.isBackdated)
	}
}

// stall is how long a short lease may stay ended with no fault to explain it. It has little to spare, which a busy
// machine may take.
const stall = 2 * time.Second

func (n *tenant) judgeFreeze(a answer) {
	if n.frozenSince.IsZero() {
		n.frozenSince = time.Now()
		n.stats.froze()
	}
	switch {
	case n.frozen.covers(a.sent):
		n.frozenSince = time.Now()
	case n.maxStaleness != maxStaleness || a.sent.Sub(n.frozenSince) > stall:
		n.stats.violated("%s is frozen, and no fault explains it: %v", n.name, a.err)
	}
}
