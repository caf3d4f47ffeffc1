package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// Severity is what one finding does to a verdict.
type Severity string

// The values of Severity.
const (
	// SeverityInfo and SeverityAudit leave the verdict as it is.
	SeverityInfo  Severity = "info"
	SeverityAudit Severity = "audit"
	SeverityWarn  Severity = "warn"
	SeverityDeny  Severity = "deny"
	// SeverityError means that something needed for a verdict couldn't be had.
	SeverityError Severity = "error"
)

// Stage is the step of a request that gave a finding.
type Stage string

// The values of Stage.
const (
	StageInput      Stage = "input"
	StageDecode     Stage = "decode"
	StageAdmission  Stage = "admission"
	StageValidation Stage = "validation"
	StagePolicy     Stage = "policy"
	StageWebhook    Stage = "webhook"
	StageLint       Stage = "lint"
	StageReference  Stage = "reference"
	// StageClaim is a second use of a unique key, which the API server doesn't refuse.
	StageClaim Stage = "claim"
)

// Finding is one thing that the API server would say of an object, or that we add.
type Finding struct {
	// ID is the finding's Fingerprint, and Baseline is set if the run was compared with one.
	ID       string  `json:"id,omitempty"`
	Baseline Novelty `json:"baseline,omitempty"`

	Stage    Stage    `json:"stage"`
	Severity Severity `json:"severity"`
	// Impact is set on a scan's refusal, and on its warning for the day that it is enforced.
	Impact Impact `json:"impact,omitempty"`
	// Lint names the check of vapmirror lint that gave the finding.
	Lint string `json:"lint,omitempty"`
	// Plugin names the admission plugin that gave the finding.
	Plugin  string `json:"plugin,omitempty"`
	Policy  string `json:"policy,omitempty"`
	Binding string `json:"binding,omitempty"`
	// Validation is an index into the policy's validations.
	Validation *int   `json:"validation,omitempty"`
	Message    string `json:"message"`
	Path       string `json:"path,omitempty"`
	// Field is the field that a policy read, where that can be told. Unlike Path, it is no part of the Fingerprint.
	Field string `json:"field,omitempty"`
	// File and Line are where to edit Field or Path. File is set only if it isn't the result's.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// ServerMessage is the server's own wording, if Message is a short form of it or tells an error in the author's terms.
	ServerMessage string `json:"serverMessage,omitempty"`
	// Subject is the key that a lookup refused. It tells apart two failures of one check on one object.
	Subject string `json:"subject,omitempty"`
	// Generic is the message without the kind and name of its object, which many policies quote. With it, Same can tell
	// that a Deployment and its Pods have one fault. Identify clears it.
	Generic string `json:"generic,omitempty"`
	// Hint is our advice, apart from the server's message.
	Hint string `json:"hint,omitempty"`
	// Expression is the failed validation as its author wrote it. It is set only if the policy has no annotation with
	// advice on a fix.
	Expression string `json:"expression,omitempty"`
	// Waiver is set on a failure that is excused for now. Its Severity is then SeverityInfo.
	Waiver *Waiver `json:"waiver,omitempty"`
	// Running marks a scan's finding about something that is running with a key which the list doesn't allow. The API
	// server wouldn't refuse that object, because the lookup exempts its creator or because it was admitted earlier.
	Running bool `json:"running,omitempty"`
	// HidesKeys says that a lookup refused keys which couldn't be found out. Any of them may be new, so no baseline excuses it.
	HidesKeys bool `json:"hidesKeys,omitempty"`
	// Objects counts, by kind, the objects that have this finding: the result's own, and those it owns or would create.
	Objects map[string]int `json:"objects,omitempty"`
	// Namespaces are those of the objects, if their top-level owner has none.
	Namespaces []string `json:"namespaces,omitempty"`
	// Trace is set under --trace, on a finding of a policy's expression.
	Trace *Trace `json:"trace,omitempty"`

	// The remaining fields are used only within the run that made the finding, and are never written to a report.

	// Errored says that the policy gave no answer, because an expression failed or the cost budget was spent.
	Errored bool `json:"-"`
	// KeyUse says what a lookup did with the key in Subject, and Entry is the entry of a Denylist that denies that key.
	KeyUse KeyUse `json:"-"`
	Entry  string `json:"-"`
	// Cause is why a rendered lookup gave the finding. Only a scan sets it.
	Cause string `json:"-"`
	// Evidence is a digest of the object's fields that a failed validation reads. It tells one fault from another that
	// has the same Fingerprint, such as a forbidden image from the one that replaced it.
	Evidence string `json:"-"`
	// NoSchema says that the finding is only that nothing describes the object's kind.
	NoSchema bool `json:"-"`
}

// KeyUse says what a lookup does with one of an object's keys.
type KeyUse int

// The values of KeyUse. Only KeyRefused is a failure. The others come from a probe, which judges nothing.
const (
	KeyRefused KeyUse = iota + 1
	KeyLookedUp
	// KeySkipped is a key that the object already has, in an update that doesn't look it up again.
	KeySkipped
	// NoKeys says that the object has no keys, and KeysUnreadable that the expression for its keys failed.
	NoKeys
	KeysUnreadable
)

// Waiver says who is responsible for an excused failure, and until when it is excused.
type Waiver struct {
	// Owner may be empty for an exception.
	Owner string    `json:"owner,omitempty"`
	Until time.Time `json:"until"`
	// Reason is empty if it isn't known.
	Reason string `json:"reason,omitempty"`
	// Exception says that the excuse is a mirror's exception, and not a waiver.
	Exception bool `json:"exception,omitempty"`
	// Severity is the severity that the finding will have once the excuse ends.
	Severity Severity `json:"severity"`
}

// Terms says what excuses the failure, until when and whose it is. until is the waiver's end as its reader should see it.
func (w Waiver) Terms(until string) string {
	what, whose := "waived", ", owner "
	if w.Exception {
		what, whose = "allowed by an exception", ", made by "
	}
	if w.Owner == "" {
		whose = ""
	}
	return what + " until " + until + whose + w.Owner
}

// String returns the waiver in words.
func (w Waiver) String() string {
	text := w.Terms(w.Until.UTC().Format(time.RFC3339))
	if w.Reason != "" {
		text += ": " + strings.Join(strings.Fields(w.Reason), " ")
	}
	return text
}

// Check names what gave a finding, whatever its object: a lint check, a policy's validation, a plugin or a stage. A
// lookup's name leaves out the suffix of a packed list, so it stays the same when the list changes shape.
func (f Finding) Check() string {
	policy := packed.PlainPolicyName(f.Policy)
	if policy != "" && f.Validation != nil {
		return fmt.Sprintf("%s/%d", policy, *f.Validation)
	}
	return cmp.Or(f.Lint, policy, f.Plugin, string(f.Stage))
}

// ServersWords returns the message as the API server gives it.
func (f Finding) ServersWords() string { return cmp.Or(f.ServerMessage, f.Message) }

// Fingerprint identifies a finding from run to run. It is coarser than Same: it also leaves out the
// binding, lines, counts and a policy's wording. Baselines store it, so it must never change.
func Fingerprint(result Result, finding Finding) string {
	group, _, _ := strings.Cut(result.APIVersion, "/")
	if result.Unit != "" && result.Kind == "" && result.Name == "" {
		result.Namespace = "" // It is that of the unit's deployer, which stored baselines may lack.
	}
	parts := []string{group, result.Kind, result.Namespace, result.Name, string(finding.Severity), finding.Check(), finding.Path, finding.Subject}
	if result.Name == "" {
		parts = append(parts, result.File)
	}
	if finding.Validation == nil && finding.Subject == "" {
		parts = append(parts, finding.ServersWords())
	}
	if result.Unit != "" {
		parts = append(parts, result.Unit)
	}
	if result.Cluster != "" {
		parts = append(parts, "cluster", result.Cluster)
	}
	// Without this, a baseline that holds a key which only old Pods still use would also excuse putting that key back in
	// the template.
	if finding.Running {
		parts = append(parts, "running")
	}
	digest := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(digest[:12])
}

// Same reports whether two findings on one workload, or on objects that it owns, say the same thing.
// It is the one rule by which a run drops a repeat.
func (f Finding) Same(other Finding) bool {
	sameCheck := f.Policy == other.Policy && f.Binding == other.Binding && ptr.Equal(f.Validation, other.Validation)
	sameWords := f.Message == other.Message
	if f.Policy != "" { // How we tell a policy's error must not change which findings there are.
		sameWords = f.ServersWords() == other.ServersWords()
	}
	sameWords = sameWords || f.Generic != "" && f.Generic == other.Generic
	sameKey := f.Subject == other.Subject && f.KeyUse == other.KeyUse
	return sameCheck && sameWords && sameKey && f.Severity == other.Severity && f.Running == other.Running
}

// WithoutEchoes leaves out each finding that would read like an earlier one. One error of a rule's author can fail every
// validation of a lookup. Each has its own ID, but a person needs to read only one.
func WithoutEchoes(findings []Finding) (distinct []Finding) {
	for _, f := range findings {
		echoes := func(earlier Finding) bool {
			return f.Errored && earlier.Message == f.Message && earlier.Policy == f.Policy && earlier.Binding == f.Binding && earlier.Severity == f.Severity
		}
		if f.ServerMessage == "" || !slices.ContainsFunc(distinct, echoes) {
			distinct = append(distinct, f)
		}
	}
	return distinct
}

// AppendNew appends each finding that is not the Same as an earlier one.
func AppendNew(findings []Finding, more ...Finding) []Finding {
	for _, finding := range more {
		if !slices.ContainsFunc(findings, finding.Same) {
			findings = append(findings, finding)
		}
	}
	return findings
}
