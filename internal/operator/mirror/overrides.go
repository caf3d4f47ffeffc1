package mirror

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// endOf returns when an override ends, rounded down to a second as the end of a lease is.
func endOf(override v1alpha1.Override) metav1.Time {
	return metav1.NewTime(override.Until.Truncate(time.Second).UTC())
}

// applyOverride changes what is published and not the checkpoint, so that an override leaves no trace once it ends.
func (d *Decision) applyOverride(in Input) {
	if in.Spec.Override == nil {
		return
	}
	end := endOf(*in.Spec.Override)
	d.wakeAt(end.Time, in.Now)
	d.Overridden = in.Now.Before(end.Time) && d.Checkpoint != nil && d.Checkpoint.Source == in.Source
	if !d.Overridden {
		return
	}
	d.List = wholeList(in, d.Checkpoint)
	if d.Checkpoint.Narrowed || end.After(d.List.ValidUntil.Time) {
		d.List.ValidUntil = end
	}
}

func (d *Decision) applyExceptions(in Input) {
	for _, exception := range in.Spec.Exceptions {
		exception.Until = endOf(exception.Override)
		if d.List != nil && in.Now.Before(exception.Until.Time) {
			if key, err := pattern.Normalize(d.List.Match, exception.Key); err == nil {
				exception.Key = key
			}
			d.List.Exceptions = append(d.List.Exceptions, exception)
			d.wakeAt(exception.Until.Time, in.Now)
		}
	}
}
