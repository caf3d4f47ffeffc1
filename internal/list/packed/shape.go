// Package packed reads the shards that earlier releases published for a list with spec.packed, and the names of their
// policies. Clusters, snapshots and baselines still hold them. Nothing writes them.
package packed

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Shape is how a list was divided into shards. It is part of each shard's name.
type Shape struct {
	Kind          v1alpha1.ListKind
	Shards, Depth int
}

// Name returns the name of one of a mirror's shards.
func (s Shape) Name(mirror string, index int) string {
	name := fmt.Sprintf("%s.%s.%d-of-%d", mirror, strings.ToLower(string(s.Kind)), index, s.Shards)
	if s.Depth == 0 {
		return name
	}
	return name + "-by-" + strconv.Itoa(s.Depth)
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

// PlainPolicyName removes the shape from a policy's name, which gives the name that the same lookup is rendered with
// today. It keeps the ending -trial, which scan --plan adds to its copies.
func PlainPolicyName(name string) string { return policySuffix.ReplaceAllString(name, "$1") }
