package excuse

import "github.com/vapmirror/vapmirror/internal/input/kinds"

// Reasons holds the reasons of one policy's waivers, by their rows. The policy has no room for them, so they come from
// its Waivers files.
type Reasons map[string]string

// NewReasons returns the reasons of waivers that were read from files.
func NewReasons(waivers []Excuse) Reasons {
	reasons := Reasons{}
	for _, waiver := range waivers {
		reasons[waiver.row()] = waiver.Reason
	}
	return reasons
}

// Of returns the reason of a waiver that was read from a policy, and that names one of the objects.
func (r Reasons) Of(waiver Excuse, objects ...kinds.Identity) string {
	for _, waiver.Object = range objects {
		if reason, found := r[waiver.row()]; found {
			return reason
		}
	}
	return ""
}
