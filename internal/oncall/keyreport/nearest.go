package keyreport

import (
	"cmp"
	"math/bits"
	"net/netip"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/util/suggest"
)

// nearest returns the entry in force that is most like a key in normal form, or "" if there is none.
func nearest(list *list.Spec, key string, now time.Time) string {
	var entries []string
	for entry, attributes := range list.Entries {
		if end, ends := pattern.Expiry(attributes); (!ends || now.Before(end)) && !pattern.IsWithheld(attributes) {
			entries = append(entries, entry)
		}
	}
	if list.Match == v1alpha1.MatchCIDR && len(entries) > 0 {
		// Addresses that are spelled alike can lie far apart.
		return slices.MinFunc(entries, func(a, b string) int { return cmp.Or(sharedBits(key, b)-sharedBits(key, a), cmp.Compare(a, b)) })
	}
	if found := suggest.Nearest(key, entries, 1); len(found) > 0 {
		return found[0]
	}
	return ""
}

// sharedBits counts the leading bits that two blocks have in common. It is -1 for blocks of different families.
func sharedBits(a, b string) int {
	x, xErr := netip.ParsePrefix(a)
	y, yErr := netip.ParsePrefix(b)
	if xErr != nil || yErr != nil || x.Addr().Is4() != y.Addr().Is4() {
		return -1
	}
	shared, other := 0, y.Addr().AsSlice()
	for i, octet := range x.Addr().AsSlice() {
		shared += bits.LeadingZeros8(octet ^ other[i])
		if octet != other[i] {
			break
		}
	}
	return min(shared, x.Bits(), y.Bits())
}
