// Package memory fails a poll that would take the controller past its memory limit, before the kernel
// ends the whole process and with it every other mirror.
package memory

import (
	"runtime"
	"runtime/metrics"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// RaiseLimit is the remedy that ends every error about memory.
const RaiseLimit = "raise the controller's memory limit"

// ErrNoRoom is the error of a step that would pass the ceiling.
var ErrNoRoom = pollerr.Errorf(pollerr.OutOfMemory, "the reply doesn't fit in the controller's memory; ask for smaller pages, or %s", RaiseLimit)

// Ceiling is the most memory, in bytes, that the process may use while it polls. Zero means no limit.
// It is compared with a measurement of the process, so no page is refused because of an estimate alone.
type Ceiling int64

// Require fails unless the process has room for so many more bytes.
func (c Ceiling) Require(bytes int64) error {
	if c == 0 || InUse()+bytes <= int64(c) {
		return nil
	}
	if bytes < int64(c) {
		runtime.GC() // Garbage is no reason to refuse a page.
	}
	if InUse()+bytes > int64(c) {
		return ErrNoRoom
	}
	return nil
}

// allowance is how much one step may take without a check. It keeps a small mirror from failing just
// because a large one has reached the ceiling at that moment.
func (c Ceiling) allowance() int64 { return int64(c) / 32 }

// InUse returns what Go has taken from the system, less what it could use again or has given back.
func InUse() int64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64()) //nolint:gosec // It is far below 2^63.
}
