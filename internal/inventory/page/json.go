package page

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// ParseJSON checks the whole text, and returns a view that decodes each value only when it is read.
func ParseJSON(text []byte, meter *memory.Meter) (any, error) {
	return parseJSON(text, wholeReply, meter)
}

func parseJSON(text []byte, subject subject, meter *memory.Meter) (any, error) {
	checker := jsonChecker{subject: subject, jsonPage: newJSONPage(text, meter)}
	checker.tokens = jsontext.NewDecoder(bytes.NewBuffer(text), lenientJSON...)
	start, err := checker.check(0)
	if err == nil {
		if len(bytes.TrimLeft(text[checker.tokens.InputOffset():], jsonSpace)) > 0 {
			return nil, pollerr.Errorf(pollerr.Malformed, "%s is not JSON: more text follows its first value", subject.name)
		}
		return checker.at(start), nil
	}
	if failure, ok := errors.AsType[*pollerr.Error](err); ok {
		return nil, failure
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, pollerr.Errorf(pollerr.Malformed, "%s is not JSON: it ends too early", subject.name)
	}
	// encoding/json names the first byte that can't be right, where jsontext may name the comma before it.
	line := 1
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		line += bytes.Count(text[:syntax.Offset-1], []byte("\n"))
	}
	return nil, pollerr.Errorf(pollerr.Malformed, "%s is not JSON: bad syntax on line %d; %s", subject.name, line, subject.ifNotJSON)
}

// jsonChecker reads token by token, so that it notices deep nesting and two members with one name.
type jsonChecker struct {
	*jsonPage
	subject subject
	tokens  *jsontext.Decoder
	// open holds the members of the objects that have begun and not yet ended.
	open []member
}

// check reads one value, and returns where it starts.
func (c *jsonChecker) check(depth int) (offset, error) {
	if depth > maxDepth {
		return 0, tooDeep(c.subject)
	}
	kind := c.tokens.PeekKind()
	if kind != '[' && kind != '{' {
		value, err := c.tokens.ReadValue()
		return toOffset(int(c.tokens.InputOffset()) - len(value)), err
	}
	if _, err := c.tokens.ReadToken(); err != nil {
		return 0, err
	}
	start := toOffset(int(c.tokens.InputOffset()) - 1)
	checkInside := c.checkElements
	if kind == '{' {
		checkInside = c.checkMembers
	}
	length, err := checkInside(depth + 1)
	if err != nil {
		return 0, err
	}
	if length >= rememberFrom {
		c.lengths[start] = length
	}
	_, err = c.tokens.ReadToken()
	return start, err
}

func (c *jsonChecker) more() bool {
	kind := c.tokens.PeekKind()
	return kind != 0 && kind != ']' && kind != '}'
}

func (c *jsonChecker) checkElements(depth int) (length int, err error) {
	for ; err == nil && c.more(); length++ {
		_, err = c.check(depth)
	}
	return length, err
}

func (c *jsonChecker) checkMembers(depth int) (length int, err error) {
	first := len(c.open)
	for err == nil && c.more() {
		if c.tokens.PeekKind() != '"' {
			err = jsontext.ErrNonStringName // ReadValue would first read all of what stands here.
			break
		}
		var name jsontext.Value
		if name, err = c.tokens.ReadValue(); err != nil {
			break
		}
		end := int(c.tokens.InputOffset())
		m := member{nameStart: toOffset(end - len(name)), nameEnd: toOffset(end)}
		if m.value, err = c.check(depth); err == nil {
			c.open = append(c.open, m)
		}
	}
	members := c.open[first:]
	c.open = c.open[:first]
	c.sortByName(members)
	for i := 1; i < len(members); i++ {
		a, b := members[i-1], members[i]
		if c.compareNames(a, b) == 0 && !sameJSON(c.at(a.value), c.at(b.value)) {
			return 0, pollerr.Errorf(pollerr.Malformed, "an object has two members of one name, with different values")
		}
	}
	return len(members), err
}

func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case *lazyList:
		b, same := b.(*lazyList)
		same = same && len(a.offsets) == len(b.offsets)
		for i := 0; same && i < len(a.offsets); i++ {
			same = sameJSON(a.at(a.offsets[i]), b.at(b.offsets[i]))
		}
		return same
	case *jsonObject:
		b, same := b.(*jsonObject)
		same = same && a.size() == b.size()
		for i := 0; same && i < a.size(); i++ {
			x, y := a.index()[i], b.index()[i]
			same = a.page.compareNames(x, y) == 0 && sameJSON(a.page.at(x.value), b.page.at(y.value))
		}
		return same
	default:
		return a == b
	}
}

func tooDeep(subject subject) error {
	return pollerr.Errorf(pollerr.TooLarge, "%s is nested more than %d levels deep", subject.name, maxDepth)
}
