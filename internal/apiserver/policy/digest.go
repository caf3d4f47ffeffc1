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
	"k8s.io/apiserver/pkg/cel/common"
	smd "sigs.k8s.io/structured-merge-diff/v6/value"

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
		size, _ := value.Size().(types.Int)
		return d.addItems(int(size), reads, func(i int, each *expr.ReadSet) bool { return d.add(value.Get(types.Int(i)), each) })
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

func (d *digester) addScalar(mark byte, text string, reads *expr.ReadSet) bool {
	if !reads.Whole && !reads.Searched && reads.Each == nil {
		text = "" // Only the value's presence and type are read.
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

// addTyped writes what add would for the CEL value of a Go value. It steps through structs, maps and slices itself,
// since Kubernetes' CEL values copy each struct that they pass, and keep a map of its fields.
func (d *digester) addTyped(typed reflect.Value, reads *expr.ReadSet) bool {
	if inner := reflect.Indirect(typed); inner.IsValid() {
		switch described := smd.TypeReflectEntryOf(inner.Type()); {
		case described.CanConvertToUnstructured(): // It has a JSON form of its own, as a time or a quantity does.
		case inner.Kind() == reflect.String:
			return d.addScalar('s', inner.String(), reads)
		case inner.Kind() == reflect.Bool:
			return d.addScalar('b', strconv.FormatBool(inner.Bool()), reads)
		case reads.Whole:
		case inner.Kind() == reflect.Map && inner.Len() > 0 && inner.Type().Key().Kind() == reflect.String && reads.Each == nil:
			return d.addEntries(inner, reads)
		case inner.Kind() == reflect.Struct && reads.Each == nil:
			return d.addStruct(inner, described.Fields(), reads)
		case inner.Kind() == reflect.Slice && inner.Len() > 0 && inner.Type().Elem().Kind() != reflect.Uint8:
			return d.addItems(inner.Len(), reads, func(i int, each *expr.ReadSet) bool { return d.addTyped(inner.Index(i), each) })
		}
	}
	return d.add(common.SchemalessTypedToVal(typed.Interface()), reads)
}

func (d *digester) addStruct(typed reflect.Value, fields map[string]*smd.FieldCacheEntry, reads *expr.ReadSet) bool {
	ok := d.write('m', 0, "")
	for i := 0; ok && i < len(reads.Fields); i++ {
		var value reflect.Value
		field := fields[reads.Fields[i].Name]
		if field != nil {
			value = field.GetFrom(typed)
		}
		if field != nil && !field.CanOmit(value) {
			ok = d.addTyped(value, reads.Fields[i].ReadSet)
		} else {
			ok = d.write('-', 0, "")
		}
	}
	return ok
}

func (d *digester) addEntries(typed reflect.Value, reads *expr.ReadSet) bool {
	ok, key := d.write('m', 0, ""), reflect.New(typed.Type().Key()).Elem()
	for i := 0; ok && i < len(reads.Fields); i++ {
		key.SetString(reads.Fields[i].Name)
		if value := typed.MapIndex(key); value.IsValid() {
			ok = d.addTyped(value, reads.Fields[i].ReadSet)
		} else {
			ok = d.write('-', 0, "")
		}
	}
	return ok
}

// addItems writes a list, and calls add for each item unless none is read.
func (d *digester) addItems(size int, reads *expr.ReadSet, add func(i int, each *expr.ReadSet) bool) bool {
	each := reads.Each
	if reads.Whole || reads.Searched {
		each = whole
	}
	if each == nil {
		return d.write('l', 0, "")
	}
	ok := d.write('l', size, "")
	for i := 0; ok && i < size; i++ {
		ok = add(i, each)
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
