package inventory

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// selector turns the records of one poll into entries.
type selector struct {
	programs  *programs
	match     v1alpha1.Match
	add       func(key string, attributes []byte) error
	recordIDs recordIDs
}

// addPage selects from one page, and returns how many records it held.
func (s *selector) addPage(ctx context.Context, page variables) (int, error) {
	value, err := s.programs.items.eval(ctx, page)
	if err != nil {
		return 0, err
	}
	items, ok := value.(traits.Lister)
	if !ok {
		return 0, s.programs.items.wrongType(value, "a list")
	}
	vars := variables{"body": page["body"], "headers": page["headers"]}
	count := 0
	for each := items.Iterator(); each.HasNext() == types.True; {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		vars["item"] = asParsed(items, count, each.Next())
		count++
		if err := s.addRecord(ctx, vars); pollerr.ReasonOf(err) == pollerr.OutOfMemory {
			return 0, err // The record's number would change the text on every poll.
		} else if err != nil {
			return 0, fmt.Errorf("record %d: %w", count, err)
		}
	}
	return count, nil
}

// asParsed returns a record as it was parsed where possible, because select.key sees numbers as written
// and the other expressions see their values.
func asParsed(items traits.Lister, index int, item ref.Val) any {
	switch item := item.(type) {
	case *orderedMap[any]:
		return item.native
	case *mapValue:
		return item.native
	case types.Double:
		var parsed any
		switch items := items.(type) {
		case *listValue:
			parsed = items.elements.list.at(items.elements.list.offsets[index])
		case *yamlList:
			parsed = items.native[index]
		}
		if number, ok := parsed.(json.Number); ok {
			return number
		}
	}
	return item
}

func (s *selector) noteRecordID(ctx context.Context, vars variables) error {
	program := s.programs.recordID
	if program == nil {
		return nil
	}
	id, err := program.evalName(ctx, vars)
	if err != nil {
		return err
	}
	isNew, err := s.recordIDs.add(id)
	if err == nil && !isNew {
		return pollerr.Errorf(pollerr.Incomplete, "%s: a record came twice, so the inventory changed while it was listed", program.field)
	}
	return err
}

func (s *selector) addRecord(ctx context.Context, vars variables) error {
	if err := s.noteRecordID(ctx, vars); err != nil {
		return err
	}
	if where := s.programs.where; where != nil {
		if allowed, err := where.evalBool(ctx, vars); err != nil || !allowed {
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
	return s.add(key, attributes)
}

func (s *selector) key(ctx context.Context, vars variables) (string, error) {
	program := s.programs.key
	key, err := program.evalName(ctx, vars)
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(key) == "":
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave an empty key; use spec.select.where to leave such records out", program.field)
	case len(key) > MaxKeyBytes:
		return "", pollerr.Errorf(pollerr.TooLarge, "%s: gave a key of more than %d bytes", program.field, MaxKeyBytes)
	case strings.ContainsRune(key, utf8.RuneError): // Also what decoders leave for half a surrogate pair.
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a key that is not UTF-8", program.field)
	case strings.ContainsFunc(key, unicode.IsControl):
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a key with a control character, such as a line break or a tab", program.field)
	}
	if key, err = pattern.Parse(s.match, key); err != nil {
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: %w", program.field, err)
	}
	return key, nil
}
