package keyreport

import (
	"context"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/oncall"
)

// Approval says whether an answer of the inventory that is held for approval would change what the list says of a key.
type Approval string

// The values of Approval. A mirror's status has only the first few of the keys that are held, so of others it can't tell.
const (
	Awaited      Approval = "awaited"
	MaybeAwaited Approval = "maybeAwaited"
)

// addHeld says of a refused key that it awaits approval, if it does.
func (e *Explainer) addHeld(ctx context.Context, own Lookup, key *Key) {
	if e.question.ReadMirror == nil || own.Mirror == "" || !slices.Contains([]lookup.Cause{lookup.Missing, lookup.Unapproved, lookup.Denied, lookup.Unconfirmed}, key.Cause) {
		return
	}
	status := e.commands.Own("status", own.Mirror)
	m, err := e.mirrors.Get(own.Mirror, func() (*v1alpha1.InventoryMirror, error) { return e.question.ReadMirror(ctx, own.Mirror) })
	if err != nil { // The role vapmirror-explainer can't read mirrors, and the verdict doesn't need them.
		if key.Cause == lookup.Missing {
			key.Next = append(key.Next, oncall.Step{Advice: "If the inventory has it already, it may await approval. Whoever may read the mirror can see that:", Command: status})
		}
		return
	}
	key.Approval = approvalOf(m.Status.Held, own.Match, *key)
	switch key.Approval {
	case Awaited:
		key.Why += "; the inventory has changed, and the key awaits approval"
		approve := oncall.Step{
			Advice:  "A guard holds the inventory's answer back. If all its changes are right, whoever is on call can approve them:",
			Command: e.commands.Own("approve", own.Mirror, "--revision", m.Status.Held.Revision),
		}
		key.Next = slices.DeleteFunc(key.Next, func(step oncall.Step) bool { return step.Advice == useAnotherKey })
		key.Next = slices.Insert(key.Next, 0, approve)
	case MaybeAwaited:
		key.Why += "; a change of the inventory awaits approval, and the key may be part of it"
		key.Next = slices.Insert(key.Next, 0, oncall.Step{Advice: "A guard holds the inventory's answer back. See what it would change:", Command: status})
	}
}

func approvalOf(held *v1alpha1.Held, match v1alpha1.Match, key Key) Approval {
	if held == nil {
		return ""
	}
	// The key waits for an entry to leave a Denylist, or for one to join an Allowlist that is narrower than its present one.
	changes, awaited := held.Removals, []string{key.Entry}
	if key.Cause != lookup.Denied {
		changes, awaited = held.Additions, pattern.Covering(match, key.Key)
		if i := slices.Index(awaited, key.Entry); i >= 0 && key.Cause != lookup.Missing {
			awaited = awaited[:i]
		}
	}
	switch {
	case changes == 0 || len(awaited) == 0:
		return ""
	case slices.ContainsFunc(awaited, func(entry string) bool { return slices.Contains(held.Sample, entry) }):
		return Awaited
	case int(changes) > len(held.Sample):
		return MaybeAwaited
	default:
		return ""
	}
}
