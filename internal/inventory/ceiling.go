package inventory

import (
	"runtime"
	"runtime/metrics"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// ceiling is the most memory, in bytes, to which polls may take the process. Zero means no limit.
// Estimates only decide when a page is read. Whether it is refused is decided here, by measuring.
type ceiling int64

var (
	errNoRoom        = pollerr.Errorf(pollerr.OutOfMemory, "the reply doesn't fit in the controller's memory; ask for smaller pages, or %s", raiseLimit)
	errNoRoomForList = pollerr.Errorf(pollerr.OutOfMemory, "the list doesn't fit in the controller's memory; select fewer entries, or %s", raiseLimit)
)

// require fails unless the process has room for so many more bytes.
func (c ceiling) require(bytes int64) error {
	if c == 0 || memoryInUse()+bytes <= int64(c) {
		return nil
	}
	if bytes < int64(c) {
		runtime.GC() // Garbage is no reason to refuse a page.
	}
	if memoryInUse()+bytes > int64(c) {
		return errNoRoom
	}
	return nil
}

// unchecked is how much a step may take without asking, so that a small mirror doesn't fail at the moment
// when another one reaches the ceiling.
func (c ceiling) unchecked() int64 { return int64(c) / 32 }

// memoryInUse returns what Go has taken from the system, less what it could use again or has given back.
func memoryInUse() int64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64()) //nolint:gosec // It is far below 2^63.
}
