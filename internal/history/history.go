package history

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// MaxBytes is the most that is stored for one mirror. Every change writes it all again, and each API server keeps a copy.
const MaxBytes = 128 << 10

const (
	format     = 1
	dataKey    = "history.json"
	nameSuffix = ".vapmirror-history"
)

// History is what is stored for one mirror.
type History struct {
	Format    int       `json:"format"`
	MirrorUID types.UID `json:"mirrorUID"`
	// Since is the time before which nothing is known, and Dropped counts the records that made room for later ones.
	Since   time.Time `json:"since"`
	Dropped int       `json:"dropped,omitempty"`
	// Through is the time of the last step, and State is where it led.
	Through time.Time `json:"through"`
	State   State     `json:"state"`
	Records []Record  `json:"records"`
}

// Step is what one reconcile adds to a history.
type Step struct {
	// Time is later than that of any step before it, even if a clock was set back.
	Time     time.Time
	From, To State
	Records  []Record
}

// New returns a history that knows nothing of the time before a state.
func New(mirror types.UID, state State, since time.Time) *History {
	return &History{Format: format, MirrorUID: mirror, Since: since.UTC().Truncate(time.Millisecond), State: state}
}

// Append adds a step, and reports whether it was new. It isn't if the reply to its write was lost, or if another leader
// has got as far. A step that doesn't begin where the last one ended comes after a gap.
func (h *History) Append(step Step) bool {
	follows := h.State.Equal(step.From)
	if !step.Time.After(h.Through) || !follows && h.State.Equal(step.To) {
		return false
	}
	if !follows {
		h.Records = append(h.Records, GapBetween(h.State, step.From, step.Time))
	}
	h.Records, h.State, h.Through = append(h.Records, step.Records...), step.To, step.Time.UTC()
	return true
}

// GapBetween returns the record which says that the way from one state to another isn't known.
func GapBetween(from, to State, now time.Time) Record {
	return Record{Type: Gap, Time: now.UTC().Truncate(time.Millisecond), From: from.Revision, To: to.Revision}
}

// Name returns the name of a mirror's ConfigMap, in the operator's namespace.
func Name(mirror string) string {
	if len(mirror+nameSuffix) > validation.DNS1123SubdomainMaxLength {
		mirror = fmt.Sprintf("%s-%.16x", strings.TrimRight(mirror[:200], "."), sha256.Sum256([]byte(mirror)))
	}
	return mirror + nameSuffix
}

// IsName reports whether a name in the operator's namespace is reserved for a history.
func IsName(name string) bool { return strings.HasSuffix(name, nameSuffix) }

// IsGuarded reports whether a ConfigMap has the label that the guard policy lets only the controller and the break-glass
// group write. Anyone may have written one without it.
func IsGuarded(object *corev1.ConfigMap) bool {
	return object.Labels[v1alpha1.ManagedByLabel] == v1alpha1.ManagedByValue
}

// Object returns the ConfigMap that holds the history, after dropping the oldest records that don't fit.
func (h *History) Object(mirror, namespace string) (*corev1.ConfigMap, error) {
	for {
		text, err := json.Marshal(h)
		if err != nil {
			return nil, err
		}
		if len(text) <= MaxBytes || len(h.Records) == 0 {
			return &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: namespace, Name: Name(mirror), Annotations: map[string]string{v1alpha1.ListAnnotation: mirror},
					Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue},
				},
				Data: map[string]string{dataKey: string(text)},
			}, nil
		}
		h.drop(len(text) - MaxBytes)
	}
}

func (h *History) drop(bytes int) {
	for bytes > 0 && len(h.Records) > 0 {
		text, _ := json.Marshal(h.Records[0]) // The whole has just been encoded.
		bytes -= len(text)
		// Times are shown in whole seconds, and the one that is shown must come after what is dropped.
		if next := h.Records[0].Time.Truncate(time.Second).Add(time.Second); next.After(h.Since) {
			h.Since = next
		}
		h.Records, h.Dropped = h.Records[1:], h.Dropped+1
	}
}

// Read returns the history of the mirror with that UID, or says why a ConfigMap doesn't hold it. The ConfigMap may be nil.
func Read(object *corev1.ConfigMap, mirror types.UID) (*History, error) {
	if object == nil {
		return nil, errors.New("it doesn't exist")
	}
	if !IsGuarded(object) {
		return nil, errors.New("the controller didn't write it")
	}
	h := &History{}
	switch err := json.Unmarshal([]byte(object.Data[dataKey]), h); {
	case h.Format > format:
		return nil, errors.New("a later release wrote it")
	case err != nil || h.Format != format || h.Since.IsZero():
		return nil, errors.New("it is damaged")
	case h.MirrorUID != mirror:
		return nil, errors.New("it is of an earlier mirror of this name")
	}
	return h, nil
}
