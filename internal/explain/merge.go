package explain

import (
	"cmp"
	"slices"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
)

// merger makes one answer of those that a list's head and shards give. The head and a shard may refuse the same key,
// every shard of a Denylist judges a wildcard or a block, and every param repeats a fault that isn't about one key.
type merger struct {
	rendered *lookup.Policy
	// mainOf gives, by a binding's name, that of the binding under which its findings are reported.
	mainOf map[string]string
	// isPacked says that the policy is from an earlier release, and has a binding for each shard.
	isPacked bool
}

func newMerger(p *policy.Policy) *merger {
	m := &merger{rendered: lookup.Read(p.Definition), mainOf: map[string]string{}}
	_, m.isPacked = packed.ShapeOfPolicy(p.Definition)
	for _, bound := range p.Bindings {
		m.mainOf[bound.Name] = mainBinding(bound, p.Bindings).Name
	}
	return m
}

// mainBinding returns the binding for a list's shards in place of that for its head, and any other binding as it is.
func mainBinding(bound *binding, bindings []*binding) *binding {
	if _, role, _ := param.SelectedBy(bound); role == param.RoleHead {
		return cmp.Or(lookup.Partner(bound, bindings), bound)
	}
	return bound
}

// topic is what a finding is about: a key, or else a fault.
type topic struct {
	binding      string
	severity     report.Severity
	key, message string
	isKey        bool
}

func (m *merger) topicOf(f report.Finding) topic {
	t := topic{binding: f.Binding, severity: f.Severity, key: f.Subject, isKey: f.KeyUse == report.KeyRefused}
	if m.isPacked {
		t.binding = ""
	}
	if !t.isKey {
		t.message = f.ServersWords()
	}
	return t
}

// precedence has the causes that hide a key's others, the strongest last. A denial says more than a freeze, and in a
// freeze the entries say nothing.
var precedence = []lookup.Cause{lookup.Unconfirmed, lookup.Denied}

func (m *merger) strength(f report.Finding) int {
	cause := m.rendered.Cause(f.Validation)
	if cause == lookup.Unproven { // It goes once the update shows its time, and must not hide a cause that stays.
		return -1
	}
	return 1 + slices.Index(precedence, cause)
}

// merge keeps one finding for each topic.
func (m *merger) merge(findings []report.Finding) (merged []report.Finding) {
	strongest := map[topic]int{}
	for i := range findings {
		findings[i].Binding = cmp.Or(m.mainOf[findings[i].Binding], findings[i].Binding)
		t := m.topicOf(findings[i])
		if earlier, seen := strongest[t]; !seen || m.strength(findings[i]) > m.strength(findings[earlier]) {
			strongest[t] = i
		}
	}
	// A shard doesn't know the lease, so it may honour an excuse that the head doesn't.
	isOverruled := func(f report.Finding) bool {
		if f.Waiver == nil {
			return false
		}
		f.Severity = f.Waiver.Severity
		i, isRefused := strongest[m.topicOf(f)]
		cause := m.rendered.Cause(findings[i].Validation)
		return isRefused && (cause == lookup.Unconfirmed || cause == lookup.Unproven)
	}
	var excused []report.Finding
	for i, f := range findings {
		switch {
		case strongest[m.topicOf(f)] != i || isOverruled(f):
		case f.Waiver != nil:
			excused = append(excused, f)
		default:
			merged = append(merged, f)
		}
	}
	return append(merged, excused...)
}
