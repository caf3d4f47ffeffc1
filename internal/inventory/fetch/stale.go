package fetch

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var (
	// The codes 110 to 112 of RFC 7234: the copy is stale, couldn't be revalidated, or the cache is cut off.
	staleWarning = regexp.MustCompile(`(^|,)\s*11[012]\s`)
	// In RFC 9211's Cache-Status, a negative ttl is a stale copy. fwd=stale alone only says why the cache asked the
	// inventory; if that failed, and we still got a page, the page is the stale copy.
	staleCacheStatus = regexp.MustCompile(`;\s*ttl=-[1-9]|;\s*fwd=stale[^,]*;\s*fwd-status=5|;\s*fwd-status=5[^,]*;\s*fwd=stale`)
	// Many caches have a header of their own, such as X-Cache, X-Cache-Status or CF-Cache-Status.
	vendorCacheHeader = regexp.MustCompile(`(?i)-cache(-status)?$`)
	staleVendorStatus = regexp.MustCompile(`(?i)(^|[^a-z])(stale|updating|refresh_fail)([^a-z]|$)`)
)

// staleMark returns the name of a header in which a cache says that it served a stale copy, or "".
func staleMark(header http.Header) string {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		value := strings.Join(header[name], ",")
		if name == "Warning" && staleWarning.MatchString(value) ||
			name == "Cache-Status" && staleCacheStatus.MatchString(value) ||
			vendorCacheHeader.MatchString(name) && staleVendorStatus.MatchString(value) {
			return name
		}
	}
	return ""
}
