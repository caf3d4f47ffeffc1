package pattern

import (
	"fmt"
	"slices"
	"strings"
)

// outcome says when a part of a pattern has each of Kyverno's results. A part that is neither passed nor skipped fails.
type outcome struct {
	passed formula
	// admitted is passed or skipped. It is kept apart, since it can be written more briefly than that.
	admitted formula
	// halted is the skip of a condition that doesn't hold, which also silences the anchors after it.
	halted formula
	// excused is the skip of a whole map or list, which an anchor beside it can overrule.
	excused formula
}

func decided(passed formula) outcome { return outcome{passed, passed, never, never} }

func (o outcome) skipped() formula { return or(o.halted, o.excused) }

// guarded applies a guard to each result. The guard is told whether to give true where it doesn't hold, which is
// where the part is to pass.
func (o outcome) guarded(passes constant, guard func(formula, constant) formula) outcome {
	return outcome{guard(o.passed, passes), guard(o.admitted, passes), guard(o.halted, never), guard(o.excused, never)}
}

// then returns the outcome of two parts in turn, where the first that doesn't pass decides.
func (o outcome) then(next outcome) outcome {
	return outcome{
		passed:   and(o.passed, next.passed),
		admitted: and(o.admitted, or(o.skipped(), next.admitted)),
		halted:   or(o.halted, and(o.passed, next.halted)),
		excused:  or(o.excused, and(o.passed, next.excused)),
	}
}

// maxLength is the most that the API server takes in one expression.
const maxLength = 100_000

// matcher follows Kyverno's walk over a pattern.
type matcher struct {
	// negates says that the pattern has conditions. A mismatch may then admit, so an error can't stand for one.
	negates bool
	inList  bool
}

func (m matcher) match(n node, at place) (result outcome, err error) {
	switch {
	case n.isMap:
		result, err = m.matchMap(n, at)
	case n.isList:
		result, err = m.matchList(n, at)
	default:
		result, err = matchScalar(n, at)
	}
	if err == nil && max(len(result.passed.String()), len(result.admitted.String()), len(result.skipped().String())) > maxLength {
		err = &Fault{Path: n.path, Reason: "its CEL would be longer than the API server allows"}
	}
	return result, err
}

func (m matcher) matchMap(n node, at place) (outcome, error) {
	if at.shape.types()&mapType == 0 {
		return decided(never), nil
	}
	// Kyverno takes the anchors first. Of the other keys, those that have anchors below them come first, in reverse order.
	var anchors, others []outcome
	for _, e := range n.entries {
		result, err := m.matchEntry(e, at)
		switch {
		case err != nil:
			return outcome{}, err
		case e.anchor != plain && e.anchor != global:
			anchors = append(anchors, result)
		case e.anchor == global || e.value.hasAnchor(allAnchors...):
			others = slices.Insert(others, 0, result)
		default:
			others = append(others, result)
		}
	}
	result := decided(always)
	for _, other := range slices.Backward(others) {
		result = other.then(result)
		if len(result.admitted.String()) > maxLength {
			return result, nil // The caller refuses it.
		}
	}
	isMap := at.probe(func(value string) formula { return hasType(value, at.shape.types(), mapType) }, map[constant]string{always: "{}", never: "null"})
	return afterAnchors(anchors, result).guarded(never, func(f formula, _ constant) formula {
		if !m.negates && at.shape.isOpen() && whenMissing(f, always) == never {
			return f // It needs a field, which a scalar doesn't have. Asking a list for one is an error.
		}
		return and(isMap, f)
	}), nil
}

// afterAnchors returns the outcome of a map. An anchor that fails decides, unless an earlier one halted. The map is
// then skipped if any anchor halted or all were excused, and else is left to the rest of its keys.
func afterAnchors(anchors []outcome, rest outcome) outcome {
	allExcused, goesOn := formula(constant(len(anchors) > 0)), formula(always)
	for _, a := range anchors {
		letsOn := a.admitted
		if a.halted != formula(never) {
			letsOn = or(a.passed, a.excused)
		}
		allExcused, goesOn = and(allExcused, a.excused), and(goesOn, letsOn)
	}
	goesOn = and(goesOn, allExcused.not())
	result := outcome{and(goesOn, rest.passed), or(allExcused, rest.admitted), and(goesOn, rest.halted), or(allExcused, rest.excused)}
	for _, a := range slices.Backward(anchors) {
		result.admitted, result.excused = or(a.halted, and(a.admitted, result.admitted)), or(a.halted, and(a.admitted, result.excused))
	}
	return result
}

func (m matcher) matchEntry(e entry, parent place) (outcome, error) {
	at := parent.field(e.name)
	switch {
	case e.wildcard:
		return m.matchWildcardKey(e, parent)
	case e.anchor == negation:
		return decided(at.ifPresent(never, always)), nil
	case e.anchor == existence:
		return m.matchExistence(e.value, at)
	case e.anchor == plain && e.value.isStar():
		notNull := func(value string) formula { return hasType(value, at.shape.types(), nullType).not() }
		return decided(at.ifPresent(at.probe(notNull, map[constant]string{never: "null"}), never)), nil
	}
	result, err := m.match(e.value, at)
	switch {
	case err != nil:
		return outcome{}, err
	case e.anchor == condition, e.anchor == global:
		holds := at.ifPresent(result.passed, e.anchor == global)
		return outcome{passed: holds, admitted: always, halted: holds.not(), excused: never}, nil
	default:
		return result.guarded(constant(e.anchor == equality || e.value.passesMissing()), at.ifPresent), nil
	}
}

// isStar reports whether the pattern is "*". Under a plain key that asks for any value but null, even a map.
func (n node) isStar() bool {
	t, isText := n.scalar.(text)
	return isText && t.whole == "*"
}

// passesMissing reports whether a plain key may be missing. Kyverno then matches null, which "<5" takes for 0.
func (n node) passesMissing() bool { return n.scalar != nil && n.scalar.matches(nil) }

// matchWildcardKey matches the labels or annotations that a key with wildcards stands for. Kyverno checks one of them at
// random. Here all must pass, which refuses just what Kyverno may refuse.
func (m matcher) matchWildcardKey(e entry, parent place) (outcome, error) {
	switch {
	case m.inList:
		return outcome{}, &Fault{Path: e.value.path, Reason: "within a list, Kyverno expands a key's wildcards for one item and keeps the result for the others"}
	case e.anchor == condition || e.anchor == global:
		return outcome{}, &Fault{Path: e.value.path, Reason: "a condition on a key with wildcards holds or not by chance, since Kyverno picks one matching key at random"}
	}
	key := "key"
	for strings.Contains(parent.root, key) {
		key += "2"
	}
	values := parent.shape.Field(e.name)
	texts := values
	texts.lacks = anyType &^ stringType
	test := func(tags string) formula {
		value := tags + "[" + key + "]"
		named := and(glob(e.name).test(key), hasType(value, values.types(), stringType))
		if e.anchor == negation {
			return some(tags, key, named).not()
		}
		found := or(constant(e.anchor == equality || e.value.passesMissing()), some(tags, key, named))
		return and(found, every(tags, key, or(named.not(), e.value.scalar.test(value, stringType, texts))))
	}
	withNone := constant(e.anchor != plain || e.value.passesMissing())
	return decided(parent.probe(test, map[constant]string{withNone: "{}"})), nil
}

func (m matcher) matchExistence(n node, at place) (outcome, error) {
	if at.shape.types()&listType == 0 {
		return decided(at.ifPresent(never, always)), nil
	}
	m.inList = true
	item := at.item()
	var wanted []formula
	for _, pattern := range n.items {
		result, err := m.match(pattern, item)
		if err != nil {
			return outcome{}, err
		}
		wanted = append(wanted, at.ifList(never, func(list string) formula { return some(list, item.root, result.passed) }))
	}
	return decided(at.ifPresent(and(wanted...), always)), nil
}

// matchList matches every item with the pattern's first, and ignores its others, unless the first is itself a list.
func (m matcher) matchList(n node, at place) (outcome, error) {
	if len(n.items) == 0 || at.shape.types()&listType == 0 {
		return decided(never), nil
	}
	m.inList = true
	first, item := n.items[0], at.item()
	if first.isList {
		return m.matchByPosition(n, at)
	}
	if !first.isMap {
		test, err := scalarTest(first, item.shape)
		if err != nil {
			return outcome{}, err
		}
		return decided(at.ifList(always, func(list string) formula { return every(list, item.root, item.probe(test, nil)) })), nil
	}
	result, err := m.match(first, item)
	if err != nil {
		return outcome{}, err
	}
	admitted := at.ifList(always, func(list string) formula { return every(list, item.root, result.admitted) })
	if result.skipped() == formula(never) {
		return decided(admitted), nil
	}
	allSkipped := func(list string) formula {
		return and(compare("size("+list+")", ">", "0"), every(list, item.root, result.skipped()))
	}
	passed := at.ifList(always, func(list string) formula { return and(every(list, item.root, result.admitted), allSkipped(list).not()) })
	return outcome{passed: passed, admitted: admitted, halted: never, excused: at.ifList(never, allSkipped)}, nil
}

func (m matcher) matchByPosition(n node, at place) (outcome, error) {
	item := at.item()
	var results []outcome
	for _, pattern := range n.items {
		result, err := m.match(pattern, item)
		if err != nil {
			return outcome{}, err
		}
		results = append(results, result)
	}
	each := func(part func(outcome) formula) formula {
		return at.ifList(never, func(list string) formula {
			tests := []formula{compare("size("+list+")", ">=", fmt.Sprint(len(results)))}
			for i, result := range results {
				tests = append(tests, every(fmt.Sprintf("[%s[%d]]", list, i), item.root, part(result)))
			}
			return and(tests...)
		})
	}
	admitted, excused := each(func(o outcome) formula { return o.admitted }), formula(never)
	if !slices.ContainsFunc(results, func(o outcome) bool { return o.skipped() == formula(never) }) {
		excused = each(outcome.skipped)
	}
	return outcome{passed: and(admitted, excused.not()), admitted: admitted, halted: never, excused: excused}, nil
}

// ifList returns a test that fails unless the value is a list. whenEmpty is what the test gives for an empty one.
func (p place) ifList(whenEmpty constant, test func(list string) formula) formula {
	guarded := func(value string) formula { return and(hasType(value, p.shape.types(), listType), test(value)) }
	return p.probe(guarded, map[constant]string{whenEmpty: "[]"})
}
