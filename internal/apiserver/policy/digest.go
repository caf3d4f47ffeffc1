package policy

import (
	"crypto/sha256"
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// maxDigested limits a digest's input, in bytes. For more than that, evaluating the policy is likely quicker than
// finding out whether an earlier result can be reused.
const maxDigested = 4096

type digest [sha256.Size]byte

// digester encodes the part of a CEL value that a ReadSet covers. Every item starts with a mark for its type
// and with its length, so two different values never have the same encoding.
type digester struct {
	text []byte
	// adders are kept from one digest to the next.
	adders map[adderKey]adder
}

var digesters = sync.Pool{New: func() any { return &digester{} }}

func newDigester() *digester { return digesters.Get().(*digester) } //nolint:forcetypeassert // The pool holds nothing else.

func (d *digester) release() {
	d.text = d.text[:0]
	digesters.Put(d)
}

func (d *digester) sum() digest { return sha256.Sum256(d.text) }

func (d *digester) write(mark byte, size int, text string) bool {
	d.text = append(binary.AppendUvarint(append(d.text, mark), uint64(max(size, 0))), text...)
	return len(d.text) <= maxDigested
}

func (d *digester) writeText(mark byte, text string) bool { return d.write(mark, len(text), text) }

var whole = &expr.ReadSet{Whole: true}

// add returns false for a value that is too large, or of a type that JSON doesn't have.
func (d *digester) add(value ref.Val, reads *expr.ReadSet) bool {
	var mark byte
	var text string
	switch value := value.(type) {
	case traits.Mapper:
		return d.addMap(value, reads)
	case traits.Lister:
		return d.addList(value, reads)
	case types.String:
		mark, text = 's', string(value)
	case types.Int:
		mark, text = 'i', strconv.FormatInt(int64(value), 10)
	case types.Double:
		mark, text = 'd', strconv.FormatFloat(float64(value), 'g', -1, 64)
	case types.Bool:
		mark, text = 'b', strconv.FormatBool(bool(value))
	case types.Null:
		mark = 'n'
	default:
		return false
	}
	return d.addScalar(mark, text, reads)
}

// readsScalar is false if only the presence and the type of a string, a number or a boolean are read.
func readsScalar(reads *expr.ReadSet) bool { return reads.Whole || reads.Searched || reads.Each != nil }

func (d *digester) addScalar(mark byte, text string, reads *expr.ReadSet) bool {
	if !readsScalar(reads) {
		text = ""
	}
	return d.writeText(mark, text)
}

func (d *digester) addObject(object *admission.LazyObject, reads *expr.ReadSet) bool {
	if _, untyped := object.Object().(*unstructured.Unstructured); !untyped && object.Object() != nil {
		return d.addTyped(reflect.ValueOf(object.Object()), reads)
	}
	value, _ := object.CELValue() // On an error the value is nil, which add refuses.
	return d.add(value, reads)
}

// readOfEach returns what is read of each item of a list, or nil if not even their number is.
func readOfEach(reads *expr.ReadSet) *expr.ReadSet {
	if reads.Whole || reads.Searched {
		return whole
	}
	return reads.Each
}

func (d *digester) addList(list traits.Lister, reads *expr.ReadSet) bool {
	each := readOfEach(reads)
	if each == nil {
		return d.write('l', 0, "")
	}
	size, _ := list.Size().(types.Int)
	ok := d.write('l', int(size), "")
	for i := types.Int(0); ok && i < size; i++ {
		ok = d.add(list.Get(i), each)
	}
	return ok
}

func (d *digester) addMap(fields traits.Mapper, reads *expr.ReadSet) bool {
	if reads.Whole || reads.Each != nil {
		return d.addWholeMap(fields)
	}
	ok := d.write('m', 0, "")
	for i := 0; ok && i < len(reads.Fields); i++ {
		if value, found := fields.Find(types.String(reads.Fields[i].Name)); found {
			ok = d.add(value, reads.Fields[i].ReadSet)
		} else {
			ok = d.write('-', 0, "")
		}
	}
	return ok
}

func (d *digester) addWholeMap(fields traits.Mapper) bool {
	var names []types.String
	for keys := fields.Iterator(); keys.HasNext() == types.True; {
		name, isText := keys.Next().(types.String)
		if !isText {
			return false
		}
		names = append(names, name)
	}
	slices.Sort(names)
	ok := d.write('m', len(names), "")
	for i := 0; ok && i < len(names); i++ {
		ok = d.writeText('k', string(names[i])) && d.add(fields.Get(names[i]), whole)
	}
	return ok
}
