package policy

import (
	"reflect"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apiserver/pkg/cel/common"
	smd "sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// adder writes what add would for the CEL value of a Go value. It is made for one type and one ReadSet. It steps through
// structs, maps and slices itself, since Kubernetes' CEL values copy each struct that they pass, and keep a map of its fields.
type adder func(d *digester, value reflect.Value) bool

type adderKey struct {
	of    reflect.Type
	reads *expr.ReadSet
}

func (d *digester) addTyped(value reflect.Value, reads *expr.ReadSet) bool {
	key := adderKey{value.Type(), reads}
	add := d.adders[key]
	if add == nil {
		if d.adders == nil {
			d.adders = map[adderKey]adder{}
		}
		add = newAdder(value.Type(), reads)
		d.adders[key] = add
	}
	return add(d, value)
}

func newAdder(t reflect.Type, reads *expr.ReadSet) adder {
	viaCEL := func(d *digester, value reflect.Value) bool {
		return d.add(common.SchemalessTypedToVal(value.Interface()), reads)
	}
	var add adder
	switch described := smd.TypeReflectEntryOf(t); {
	case t == reflect.TypeFor[resource.Quantity]() && !readsScalar(reads): // It is a string, and slow to write.
		return func(d *digester, _ reflect.Value) bool { return d.addScalar('s', "", reads) }
	case described.CanConvertToUnstructured(): // It has a JSON form of its own, as a time does.
		return viaCEL
	case t.Kind() == reflect.String:
		return func(d *digester, value reflect.Value) bool { return d.addScalar('s', value.String(), reads) }
	case t.Kind() == reflect.Bool:
		return func(d *digester, value reflect.Value) bool {
			return d.addScalar('b', strconv.FormatBool(value.Bool()), reads)
		}
	case t.Kind() == reflect.Struct && !reads.Whole && reads.Each == nil:
		return structAdder(t, described.Fields(), reads)
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String && !reads.Whole && reads.Each == nil:
		add = mapAdder(t, reads)
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		add = sliceAdder(t, reads)
	case t.Kind() == reflect.Pointer:
		inner := newAdder(t.Elem(), reads)
		add = func(d *digester, value reflect.Value) bool { return inner(d, value.Elem()) }
	default:
		return viaCEL
	}
	return func(d *digester, value reflect.Value) bool {
		if value.IsNil() {
			return viaCEL(d, value)
		}
		return add(d, value)
	}
}

func structAdder(t reflect.Type, described map[string]*smd.FieldCacheEntry, reads *expr.ReadSet) adder {
	fields, adders := make([]*smd.FieldCacheEntry, len(reads.Fields)), make([]adder, len(reads.Fields))
	for i, read := range reads.Fields {
		fields[i] = described[read.Name]
		if fields[i] != nil {
			adders[i] = newAdder(fields[i].GetFrom(reflect.Zero(t)).Type(), read.ReadSet)
		}
	}
	return func(d *digester, value reflect.Value) bool {
		ok := d.write('m', 0, "")
		for i := 0; ok && i < len(fields); i++ {
			if fields[i] == nil {
				ok = d.write('-', 0, "")
			} else if own := fields[i].GetFrom(value); fields[i].CanOmit(own) {
				ok = d.write('-', 0, "")
			} else {
				ok = adders[i](d, own)
			}
		}
		return ok
	}
}

func mapAdder(t reflect.Type, reads *expr.ReadSet) adder {
	keys, adders := make([]reflect.Value, len(reads.Fields)), make([]adder, len(reads.Fields))
	for i, read := range reads.Fields {
		keys[i], adders[i] = reflect.ValueOf(read.Name).Convert(t.Key()), newAdder(t.Elem(), read.ReadSet)
	}
	return func(d *digester, value reflect.Value) bool {
		ok := d.write('m', 0, "")
		for i := 0; ok && i < len(keys); i++ {
			if own := value.MapIndex(keys[i]); own.IsValid() {
				ok = adders[i](d, own)
			} else {
				ok = d.write('-', 0, "")
			}
		}
		return ok
	}
}

func sliceAdder(t reflect.Type, reads *expr.ReadSet) adder {
	each := readOfEach(reads)
	if each == nil {
		return func(d *digester, _ reflect.Value) bool { return d.write('l', 0, "") }
	}
	add := newAdder(t.Elem(), each)
	return func(d *digester, value reflect.Value) bool {
		ok := d.write('l', value.Len(), "")
		for i := 0; ok && i < value.Len(); i++ {
			ok = add(d, value.Index(i))
		}
		return ok
	}
}
