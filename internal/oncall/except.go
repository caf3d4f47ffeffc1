package oncall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// maxExceptions is the CRD's limit.
const maxExceptions = 32

// ValidateKey returns an error for a key that no exception can have, whatever the mirror's match.
func ValidateKey(key string) error {
	if key == "" || !utf8.ValidString(key) || utf8.RuneCountInString(key) > pattern.MaxKeyBytes {
		return fmt.Errorf("--key must be text of 1 to %d characters", pattern.MaxKeyBytes)
	}
	return nil
}

// selection picks out a workload's exception for one key or, if key is empty, all its exceptions.
type selection struct {
	Target
	key string
}

func (s selection) has(match v1alpha1.Match, e v1alpha1.Exception) bool {
	// An exception for a Namespace may give no namespace, or the Namespace's own name. A rule accepts both.
	sameNamespace := e.Namespace == s.Namespace || s.Resource.GroupKind() == kinds.Namespaces.GroupKind() && e.Namespace == s.Name
	return kinds.MayName(e.GroupKind(), s.Resource.GroupKind()) && sameNamespace && e.Name == s.Name && (s.key == "" || normal(match, e.Key) == normal(match, s.key))
}

// normal returns a key in normal form. Like the controller, it leaves a key unchanged if it isn't valid for the match.
func normal(match v1alpha1.Match, key string) string {
	if normalized, err := pattern.Normalize(match, key); err == nil {
		return normalized
	}
	return key
}

// Except allows one key for one workload, in place of an earlier exception for the same two.
func Except(target Target, key string, grant Grant) Change {
	own := selection{target, key}
	var added v1alpha1.Exception
	return Change{
		annotation:  v1alpha1.LastExceptionAnnotation,
		needsNoPoll: true,
		edit: func(m *v1alpha1.InventoryMirror, who string, now time.Time) (string, error) {
			entry, err := pattern.Normalize(m.Spec.Match, key)
			if err != nil {
				return "", fmt.Errorf("--key: %w", err)
			}
			if isDeleted(m) {
				return "", fmt.Errorf("the action Delete has removed the list of %s, so nothing can hold an exception; an override brings the list back", m.Name)
			}
			// Exceptions that have ended are dropped too, or they would use up the limit.
			others := slices.DeleteFunc(inForce(m.Spec.Exceptions, now), func(e v1alpha1.Exception) bool { return own.has(m.Spec.Match, e) })
			if len(others) >= maxExceptions {
				return "", fmt.Errorf("the mirror %s has %d exceptions in force, which is the most; end one, or use an override", m.Name, len(others))
			}
			added = v1alpha1.Exception{Key: entry, Kind: target.Resource.Kind, Namespace: target.Namespace, Name: target.Name, Override: grant.from(now, who)}
			if !kinds.IsBuiltinGroup(target.Resource.Group) {
				added.Group = target.Resource.Group
			}
			m.Spec.Exceptions = slices.Concat(others, []v1alpha1.Exception{added})
			return "allowed " + describeException(added) + " until " + Timestamp(added.Until.Time), nil
		},
		settled: func(ctx context.Context, c *Client, written, current *v1alpha1.InventoryMirror) (bool, error) {
			holds := func(exceptions []v1alpha1.Exception) bool {
				return slices.ContainsFunc(exceptions, func(e v1alpha1.Exception) bool { return own.has(current.Spec.Match, e) && e.Until.Equal(&added.Until) })
			}
			switch {
			case !c.Now().Before(added.Until.Time):
				return true, Failure("the exception ended before it was seen to be in force")
			case isDeleted(current):
				return true, Failure("the action Delete has removed the list, so the exception has no effect")
			default:
				return c.publishes(ctx, written, current, holds)
			}
		},
	}
}

// EndExceptions takes out a workload's exception for a key or, with no key, all its exceptions.
func EndExceptions(target Target, key string) Change {
	own := selection{target, key}
	return Change{
		annotation:  v1alpha1.LastExceptionAnnotation,
		needsNoPoll: true,
		edit: func(m *v1alpha1.InventoryMirror, _ string, _ time.Time) (string, error) {
			var ended []string
			m.Spec.Exceptions = slices.DeleteFunc(m.Spec.Exceptions, func(e v1alpha1.Exception) bool {
				selected := own.has(m.Spec.Match, e)
				if selected {
					ended = append(ended, describeException(e))
				}
				return selected
			})
			if len(ended) == 0 {
				return "", nothingToEnd{fmt.Errorf("the mirror %s has no exception %s", m.Name, own.describe())}
			}
			return "ended the exception of " + strings.Join(ended, ", and of "), nil
		},
		settled: func(ctx context.Context, c *Client, written, current *v1alpha1.InventoryMirror) (bool, error) {
			return c.publishes(ctx, written, current, func(exceptions []v1alpha1.Exception) bool { return !own.isAmong(current.Spec.Match, exceptions) })
		},
	}
}

func (s selection) isAmong(match v1alpha1.Match, exceptions []v1alpha1.Exception) bool {
	return slices.ContainsFunc(exceptions, func(e v1alpha1.Exception) bool { return s.has(match, e) })
}

func (s selection) describe() string {
	if s.key == "" {
		return "for " + s.String()
	}
	return fmt.Sprintf("of %q for %s", s.key, s.Target)
}

// Excepting returns the names of the mirrors whose spec or list has an exception for a workload and, unless it is empty, a key.
func (c *Client) Excepting(ctx context.Context, target Target, key string) ([]string, error) {
	mirrors, err := c.Mirrors(ctx)
	if err != nil {
		return nil, err
	}
	own := selection{target, key}
	heads, _ := c.heads(ctx) // An editor need not have the right to list them.
	mirrors = slices.DeleteFunc(mirrors, func(m *v1alpha1.InventoryMirror) bool {
		exceptions := m.Spec.Exceptions
		if h, _ := strictest(heads[m.Name]); h != nil {
			exceptions = slices.Concat(exceptions, h.Exceptions)
		}
		return !own.isAmong(m.Spec.Match, exceptions)
	})
	if len(mirrors) == 0 {
		return nil, errors.New("no mirror has an exception " + own.describe())
	}
	return Names(mirrors), nil
}

// ExceptedKeys returns the keys of a workload's exceptions, in all mirrors.
func (c *Client) ExceptedKeys(ctx context.Context, target Target) (keys []string, err error) {
	mirrors, err := c.Mirrors(ctx)
	for _, m := range mirrors {
		for _, e := range m.Spec.Exceptions {
			if (selection{Target: target}).has(m.Spec.Match, e) {
				keys = append(keys, e.Key)
			}
		}
	}
	return keys, err
}
