package keyreport

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Outcome is what a lookup does with one key.
type Outcome string

// The values of Outcome.
const (
	Allowed Outcome = "allowed"
	Refused Outcome = "refused"
	// Warned is a key that would be refused if the binding denied. It only warns or audits.
	Warned Outcome = "warned"
	// Skipped is a key that the stored object already has, in an update that doesn't look it up again.
	Skipped   Outcome = "skipped"
	Undecided Outcome = "undecided"
)

// Key is what became of one key.
type Key struct {
	Key     string  `json:"key"`
	Outcome Outcome `json:"outcome"`
	// Cause is set on a refusal: unconfirmed, missing, denied, unapproved, unproven, unreadable or mismatched.
	Cause lookup.Cause `json:"cause,omitempty"`
	Why   string       `json:"why"`
	// Entry is the entry that decides the key, and Attributes are its own.
	Entry      string          `json:"entry,omitempty"`
	Attributes json.RawMessage `json:"attributes,omitempty"`
	// Ended are the entries that would decide before Entry, had they not ended.
	Ended []string `json:"ended,omitempty"`
	// Nearest is the entry of an Allowlist that is most like a key which none covers.
	Nearest   string              `json:"nearest,omitempty"`
	Exception *v1alpha1.Exception `json:"exception,omitempty"`
	// Hint names the nearest entries that are approved for this object, or else gives the rule's own advice.
	Hint string        `json:"hint,omitempty"`
	Next []oncall.Step `json:"next,omitempty"`
	// Approval is set on a refusal while a guard holds back an answer of the inventory that could end it.
	Approval Approval      `json:"approval,omitempty"`
	Trace    *report.Trace `json:"trace,omitempty"`
}

const useAnotherKey = "Use another key, or ask the inventory's owners to change it."

// request is what is known of one object under one lookup. list is nil if it isn't published or couldn't be read.
type request struct {
	*lookupFindings
	result   report.Result
	list     *published.List
	now      time.Time
	commands oncall.Commands
}

func (r request) explain(text string) Key {
	key := Key{Key: text}
	refusal, refused := r.refusals[text]
	cause := r.rendered.Cause(refusal.Validation)
	// If the list has another kind or match than the rule, the rule would misread its entries, so none of them decides the key.
	if r.list != nil && r.list.Kind == r.place.Kind && r.list.Spec.Match.OrDefault() == r.rendered.Match {
		r.addEntry(&key, refusal.Entry)
	}
	switch {
	case r.result.Verdict == report.Error: // What couldn't be read was taken to be missing, so even a refusal is a guess.
		key.Outcome, key.Why = Undecided, "something that the verdict rests on couldn't be read"
	case refused:
		r.addRefusal(&key, cause, refusal)
	case r.waivers[text] != nil && !r.waivers[text].Exception:
		key.Outcome, key.Why = Allowed, "it is "+r.waivers[text].String()
	case !r.lookedUp[text]:
		key.Outcome, key.Why = Skipped, "the stored object already has it, and this update doesn't look it up again"
	case r.failed || r.list == nil && r.place.Name != "":
		key.Outcome, key.Why = Undecided, "the lookup didn't get as far as this key"
	default:
		key.Outcome, key.Why = Allowed, r.whyAllowed(&key)
	}
	return key
}

func (r request) addEntry(key *Key, denying string) {
	spec := r.list.Spec
	patterns, found := pattern.Covering(spec.Match, key.Key), false
	for _, candidate := range patterns {
		attributes, listed := spec.Entries[candidate]
		if end, ends := pattern.Expiry(attributes); ends && !r.now.Before(end) {
			key.Ended = append(key.Ended, candidate)
		} else if listed {
			key.Entry, found = candidate, true
			break
		}
	}
	if denying != "" { // It may lie inside the key, and so be none of its patterns.
		key.Entry, found = denying, true
	}
	if found {
		key.Attributes = spec.Entries[key.Entry].Raw
	} else if r.list.Kind == v1alpha1.KindAllowlist && !lookup.AllowsMissing(r.rendered.Definition) && !r.isFrozen() && len(patterns) > 0 { // In a freeze, a near entry would be refused too.
		key.Nearest = nearest(spec, patterns[0], r.now)
	}
	kind := schema.FromAPIVersionAndKind(r.result.APIVersion, r.result.Kind).GroupKind()
	object := kinds.Identity{Kind: kind, Namespace: r.result.Namespace, Name: r.result.Name}
	for i, e := range excuse.OfExceptions(spec.Exceptions) {
		if e.Names(object) && e.Covers(excuse.Failure{Key: key.Key, Match: spec.Match}) && r.now.Before(e.Until) {
			key.Exception = &spec.Exceptions[i]
		}
	}
}

func (r request) isFrozen() bool {
	return r.list.Spec.Narrowed || !r.now.Before(r.list.Spec.ValidUntil.Time)
}

func (r request) whyAllowed(key *Key) string {
	if r.list == nil {
		return "no binding refuses it"
	}
	denies, during := r.list.Kind == v1alpha1.KindDenylist, ""
	if r.isFrozen() && slices.ContainsFunc(pattern.Covering(r.list.Spec.Match, key.Key), func(p string) bool { return r.list.Spec.Keep[p] }) {
		during = ", and the mirror keeps it during the freeze"
	}
	switch {
	case key.Exception != nil:
		return "an exception allows it for this object"
	case lookup.AllowsMissing(r.rendered.Definition) && key.Entry == "":
		return "no entry restricts it" + during
	case lookup.AllowsMissing(r.rendered.Definition):
		return "its entry approves it" + during
	case denies && key.Entry == "":
		return "no entry denies it" + during
	case !denies && key.Entry != "":
		return "an entry covers it" + during
	default:
		return "no binding refuses it, although the list would; see: " + r.commands.Lint()
	}
}

func (r request) addRefusal(key *Key, cause lookup.Cause, refusal report.Finding) {
	key.Outcome, key.Cause, key.Hint = Refused, cause, refusal.Hint
	key.Trace = refusal.Trace
	key.Why = strings.TrimPrefix(refusal.Message, lookup.MessagePrefix(r.rendered.Definition.Labels[v1alpha1.RuleLabel]))
	if r.list != nil && pattern.IsWithheld(r.list.Spec.Entries[key.Entry]) {
		key.Why += fmt.Sprintf("; the entry %q was taken out by a poll that wasn't confirmed, and no wider entry takes over until one is", key.Entry)
	}
	if isAboutPods(refusal) {
		key.Why = "in its Pods, " + key.Why
	}
	if refusal.Severity != report.SeverityDeny {
		key.Outcome, key.Why = Warned, key.Why+" (the binding "+refusal.Binding+" doesn't deny)"
		return
	}
	if r.place.Name == "" || r.place.Form == published.Packed { // Neither the inventory nor an exception reaches packed shards.
		return
	}
	switch cause {
	case lookup.Unconfirmed, lookup.Mismatched:
		key.Next = append(key.Next, oncall.Step{Advice: "The mirror is at fault, not this object. Whoever is on call can see why:", Command: r.commands.Own("status", r.place.Name)})
	case lookup.Missing, lookup.Unapproved, lookup.Denied:
		key.Next = append(key.Next, oncall.Step{Advice: useAnotherKey})
	default:
		return
	}
	if isAboutPods(refusal) {
		key.Next = append(key.Next, oncall.Step{Advice: "An exception for a workload doesn't cover its Pods, which this rule looks up too."})
	} else if command, possible := r.exceptCommand(key.Key); possible && cause != lookup.Mismatched {
		key.Next = append(key.Next, oncall.Step{Advice: "In an emergency, whoever is on call can make an exception:", Command: command})
	}
}

// exceptCommand returns the command that makes an exception for the key. It returns false if there can be no such
// exception, or if the command has characters that would be escaped on output, so that a pasted copy would be wrong.
func (r request) exceptCommand(key string) (string, bool) {
	patterns := pattern.Covering(r.rendered.Match, key)
	if len(patterns) == 0 || oncall.ValidateKey(patterns[0]) != nil || r.result.Name == "" {
		return "", false
	}
	words := slices.Concat([]string{"except"}, objectWords(r.result))
	command := r.commands.Own(append(words, "--mirror", r.place.Name, "--key", patterns[0], "--for", "1h", "--reason", "WHY")...)
	return command, report.Printable(command) == command
}

// objectWords returns the arguments that name an object in a command.
func objectWords(result report.Result) []string {
	kind := schema.FromAPIVersionAndKind(result.APIVersion, strings.ToLower(result.Kind)).GroupKind()
	words := []string{kind.String() + "/" + result.Name}
	if result.Namespace != "" {
		words = append(words, "-n", result.Namespace)
	}
	return words
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return strings.Join(quoted, ", ")
}
