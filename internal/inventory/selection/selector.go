// Package selection applies a mirror's spec.select: it turns the records of a page into keys and their attributes.
package selection

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

const maxKeyBytes = 512

// Selector turns the records of one poll into entries.
type Selector struct {
	Programs *expression.Programs
	Match    v1alpha1.Match
	// MaxAttributeBytes bounds the attributes of one entry, as JSON.
	MaxAttributeBytes int
	// Ceiling bounds the memory for the IDs of spec.source.paging.recordID.
	Ceiling memory.Ceiling
	// Add receives each entry. An error from it ends the selection.
	Add func(key string, attributes []byte) error

	seenIDs map[[16]byte]struct{}
}

// AddPage selects from one page, and returns how many records it held.
func (s *Selector) AddPage(ctx context.Context, parsed page.Page) (int, error) {
	vars := parsed.Variables()
	value, err := s.Programs.Items.Eval(ctx, vars)
	if err != nil {
		return 0, err
	}
	items, ok := value.(traits.Lister)
	if !ok {
		return 0, s.Programs.Items.WrongType(value, "a list")
	}
	count := 0
	for each := items.Iterator(); each.HasNext() == types.True; {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		vars["item"] = page.AsParsed(items, count, each.Next())
		count++
		if err := s.addRecord(ctx, vars); err != nil {
			return 0, pollerr.At(fmt.Sprintf("record %d", count), err)
		}
	}
	return count, nil
}

func (s *Selector) addRecord(ctx context.Context, vars map[string]any) error {
	if err := s.checkRecordID(ctx, vars); err != nil {
		return err
	}
	if where := s.Programs.Where; where != nil {
		if allowed, err := where.EvalBool(ctx, vars); err != nil || !allowed {
			return err
		}
	}
	key, err := s.key(ctx, vars)
	if err != nil {
		return err
	}
	attributes, err := s.attributes(ctx, vars)
	if err != nil {
		return err
	}
	return s.Add(key, attributes)
}

func (s *Selector) key(ctx context.Context, vars map[string]any) (string, error) {
	program := s.Programs.Key
	key, err := program.EvalID(ctx, vars)
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(key) == "":
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave an empty key; use spec.select.where to leave such records out", program.Field)
	case len(key) > maxKeyBytes:
		return "", pollerr.Errorf(pollerr.TooLarge, "%s: gave a key of more than %d bytes", program.Field, maxKeyBytes)
	case strings.ContainsRune(key, utf8.RuneError): // Also what decoders leave for half a surrogate pair.
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a key that is not UTF-8", program.Field)
	case strings.ContainsFunc(key, unicode.IsControl):
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a key with a control character, such as a line break or a tab", program.Field)
	}
	if key, err = pattern.Parse(s.Match, key); err != nil {
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: %w", program.Field, err)
	}
	return key, nil
}
