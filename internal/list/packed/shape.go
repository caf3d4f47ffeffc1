// Package packed writes a list as ConfigMaps of a few long strings, and reads it back. A key's hash chooses its
// shard, and that shard holds every entry that could decide the key. So each key is judged by one object,
// which is written at one instant and carries its own lease.
//
// Rendered policies read this format in CEL, and must keep working under later controllers. A change to the
// names, the hash or the encoding therefore needs a new Shape beside this one.
package packed

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Shape is how a list is divided into shards. It is part of each shard's name, so that a policy never reads a shard that
// was divided in another way, and so that a list can be published in two shapes while rules move from one to the other.
type Shape struct {
	Kind          v1alpha1.ListKind
	Shards, Depth int
}

// ShapeOf returns the shape that a mirror or a lookup asks for. It has no shards if the list is plain.
func ShapeOf(kind v1alpha1.ListKind, packed *v1alpha1.Packed) Shape {
	if packed == nil {
		return Shape{Kind: kind.OrDefault()}
	}
	return Shape{kind.OrDefault(), int(packed.Shards), int(packed.Depth)}
}

// IsPlain reports whether the list is an Allowlist or a Denylist object.
func (s Shape) IsPlain() bool { return s.Shards == 0 }

// String returns the shape as a user writes it.
func (s Shape) String() string {
	switch {
	case s.IsPlain():
		return "a plain list"
	case s.Depth == 0:
		return fmt.Sprintf("packed: {shards: %d}", s.Shards)
	default:
		return fmt.Sprintf("packed: {shards: %d, depth: %d}", s.Shards, s.Depth)
	}
}

// NameAround returns what stands before and after the index in the names of a mirror's shards.
func (s Shape) NameAround(mirror string) (before, after string) {
	return mirror + "." + strings.ToLower(string(s.Kind)) + ".", "-of-" + strconv.Itoa(s.Shards) + s.byDepth()
}

// Name returns the name of one of a mirror's shards.
func (s Shape) Name(mirror string, index int) string {
	before, after := s.NameAround(mirror)
	return before + strconv.Itoa(index) + after
}

// PolicySuffix ends the name of a packed lookup's policy. A policy and its bindings can't be updated atomically, so a rule
// that changes shape gets a new policy, under a new name, beside the old one.
func (s Shape) PolicySuffix() string { return "." + strconv.Itoa(s.Shards) + "-shards" + s.byDepth() }

// Annotation returns the value of v1alpha1.PackedAnnotation on a lookup's policy.
func (s Shape) Annotation() string {
	return strings.ToLower(string(s.Kind)) + "." + strconv.Itoa(s.Shards) + s.byDepth()
}

func (s Shape) byDepth() string {
	if s.Depth == 0 {
		return ""
	}
	return "-by-" + strconv.Itoa(s.Depth)
}

const countSyntax = `([1-9]\d{0,2})(?:-by-([1-9]\d{0,2}))?$`

var (
	shardName    = regexp.MustCompile(`^(.+)\.(allowlist|denylist)\.(0|[1-9]\d?)-of-` + countSyntax)
	annotation   = regexp.MustCompile(`^(allowlist|denylist)\.` + countSyntax)
	policySuffix = regexp.MustCompile(`\.\d+-shards(?:-by-\d+)?(-trial)?$`)
)

func parseShape(kind, shards, depth string) (Shape, bool) {
	shape := Shape{Kind: v1alpha1.KindAllowlist}
	if kind == "denylist" {
		shape.Kind = v1alpha1.KindDenylist
	}
	shape.Shards, _ = strconv.Atoi(shards) // The expressions let only digits through.
	shape.Depth, _ = strconv.Atoi(depth)
	return shape, shape.Shards <= v1alpha1.MaxShards && shape.Depth <= v1alpha1.MaxPackedDepth
}

// Ref identifies a shard.
type Ref struct {
	Mirror string
	Shape  Shape
	Index  int
}

// ParseName returns the shard that a ConfigMap's name stands for, if any.
func ParseName(name string) (Ref, bool) {
	parts := shardName.FindStringSubmatch(name)
	if parts == nil {
		return Ref{}, false
	}
	shape, valid := parseShape(parts[2], parts[4], parts[5])
	index, _ := strconv.Atoi(parts[3])
	return Ref{parts[1], shape, index}, valid && index < shape.Shards
}

// ShapeOfPolicy returns the shape that a rendered policy reads, if it is a packed lookup.
func ShapeOfPolicy(policy *admissionv1.ValidatingAdmissionPolicy) (Shape, bool) {
	parts := annotation.FindStringSubmatch(policy.Annotations[v1alpha1.PackedAnnotation])
	if parts == nil || policy.Labels[v1alpha1.HalfLabel] != string(v1alpha1.HalfLookup) {
		return Shape{}, false
	}
	return parseShape(parts[1], parts[2], parts[3])
}

// RefOfBinding returns the shard that a binding names, if any.
func RefOfBinding(binding *admissionv1.ValidatingAdmissionPolicyBinding) (Ref, bool) {
	if binding.Spec.ParamRef == nil {
		return Ref{}, false
	}
	return ParseName(binding.Spec.ParamRef.Name)
}

// PlainPolicyName removes the PolicySuffix from a policy's name, which gives the same name for every shape of its list. It
// keeps the ending -trial, which scan --plan adds to its copies.
func PlainPolicyName(name string) string { return policySuffix.ReplaceAllString(name, "$1") }
