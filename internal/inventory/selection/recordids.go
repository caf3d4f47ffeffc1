package selection

import (
	"context"
	"crypto/sha256"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// checkRecordID fails if a record has come before. Records then moved between pages, and another may have been skipped.
func (s *Selector) checkRecordID(ctx context.Context, vars map[string]any) error {
	program := s.Programs.RecordID
	if program == nil {
		return nil
	}
	id, err := program.EvalID(ctx, vars)
	if err != nil {
		return err
	}
	isNew, err := s.rememberID(id)
	if err == nil && !isNew {
		return pollerr.Errorf(pollerr.Incomplete, "%s: a record came twice, so the inventory changed while it was listed", program.Field)
	}
	return err
}

// rememberID reports whether an ID is new. Records that aren't selected have IDs too, so the limits of a list don't
// bound them, and the memory is checked after each batch. A small mirror never fills one, and so never fails here.
func (s *Selector) rememberID(id string) (bool, error) {
	const batch, batchBytes = 1 << 16, 2 << 20
	digest := sha256.Sum256([]byte(id))
	key := [16]byte(digest[:])
	if _, seen := s.seenIDs[key]; seen {
		return false, nil
	}
	if s.seenIDs == nil {
		s.seenIDs = map[[16]byte]struct{}{}
	} else if len(s.seenIDs)%batch == 0 && s.Ceiling.Require(batchBytes) != nil {
		return false, pollerr.Errorf(pollerr.OutOfMemory, "spec.source.paging.recordID: there is no memory left to remember more records; ask for fewer, or %s", memory.RaiseLimit)
	}
	s.seenIDs[key] = struct{}{}
	return true, nil
}
