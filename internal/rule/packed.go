package rule

import (
	"fmt"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// This file reads, in CEL, what the package packed writes. The policy runs once for each shard, and a shard that is
// home to none of a request's keys should do little more than find that out.

const (
	shardData        = "dyn(params).data."
	shardAnnotations = "dyn(params).metadata.annotations"
	// noOwnKeys starts a validation. The API server converts the param anew for each variable that it evaluates.
	noOwnKeys = "size(variables._keys) == 0 || "
)

// Shape returns how the lookup's list is published.
func (l Lookup) Shape() packed.Shape { return packed.ShapeOf(l.List, l.Packed) }

func (l Lookup) packedParam() param {
	// A shard's identity comes from its name, which the binding fixes and no edit can change.
	before, after := l.Shape().NameAround(l.Mirror)
	variables := []admissionv1.Variable{
		variable("_shard", "int(dyn(params).metadata.name.find('[0-9]+-of-[^.]+$').split('-')[0])"),
		variable("list", fmt.Sprintf(`{'match': dyn(%s), 'validUntil': dyn(%s[%s]),
  'narrowed': dyn(%s in %[2]s), ?'confirmedAt': %[5]s in %[2]s ? optional.of(dyn(%[2]s[%[5]s])) : optional.none(),
  'exceptions': dyn((%[6]s == '' ? [] : %[6]s.split('\n')).map(line, %[7]s).map(e,
    {'key': e[0], 'kind': e[1], ?'namespace': e[2] == '' ? optional.none() : optional.of(e[2]), 'name': e[3], 'until': e[4],
    ?'group': size(e) > 6 ? optional.of(e[6]) : optional.none()}))}`,
			shardData+packed.MatchKey, shardAnnotations, expr.Quote(v1alpha1.ValidUntilAnnotation), expr.Quote(v1alpha1.NarrowedAnnotation),
			expr.Quote(v1alpha1.ConfirmedAtAnnotation), shardData+packed.ExceptionsKey, texts("line"))),
		variable("_keep", texts(shardData+packed.KeepKey)),
		variable("_lengths", "dyn("+shardData+packed.LengthsKey+".split("+separator(0)+").map(n, int(n)))"),
	}
	return param{
		variables:   variables,
		confirmedAt: fmt.Sprintf("%s in %s ? [%[2]s[%[1]s]] : []", expr.Quote(v1alpha1.ConfirmedAtAnnotation), shardAnnotations),
		agrees: fmt.Sprintf("%s == %s && variables._shard < %d &&\n  dyn(params).metadata.name == %s + string(variables._shard) + %s",
			shardData+packed.MatchKey, expr.Quote(string(l.Match)), l.Packed.Shards, expr.Quote(before), expr.Quote(after)),
		own:      l.ownKeys(),
		keep:     "variables._keep",
		lengths:  "variables._lengths",
		entries:  l.packedEntries,
		entry:    "k.entry[0]",
		withheld: "k.hits[0][2] == " + expr.Quote("s"+v1alpha1.WithheldAttribute+packed.Separators[:1]+"t"),
		ends:     "k.ends",
		inside: func(each string) string {
			return "[" + find(packed.WithinKey, "k.patterns", 1) + "].map(wider, size(wider) == 0 ? [] :\n      " + texts("wider[0][1]") + each + ")[0]"
		},
	}
}

// ownKeys returns the CEL that leaves, of a list of keys with their patterns, those that this shard judges.
func (l Lookup) ownKeys() string {
	if l.Packed.Shards == 1 {
		return ""
	}
	// The entries inside a wide key may lie in any shard of a Denylist, so every shard judges it.
	everywhere := ""
	if l.denies() && l.Match == v1alpha1.MatchImage {
		if l.Packed.Depth == 0 { // A tag beside a digest goes by the digest, and its entry by the tag.
			everywhere = "k.key.matches(':[^:/]+@') || "
		}
	} else if l.denies() && l.Match != v1alpha1.MatchExact {
		everywhere = l.isWide() + " || "
	}
	homeless := "size(k.patterns) == 0"
	if l.Match == v1alpha1.MatchExact {
		homeless = "!(" + couldBeEntry("k.key") + ")"
	}
	return fmt.Sprintf(".filter(k, %s ? variables._shard == 0 :\n  %s%s %% %d == variables._shard)",
		homeless, everywhere, packed.HashCEL(l.route("k.patterns[0]")), l.Packed.Shards)
}

// couldBeEntry keeps the hash from a key that is no string, or is very long. Other matches than Exact can't read one.
func couldBeEntry(key string) string {
	return fmt.Sprintf("type(%s) == string && size(%[1]s) <= %d", key, pattern.MaxKeyBytes)
}

// route does what pattern.Route does, for a key's most specific pattern. If that has no route, any shard will do.
func (l Lookup) route(p string) string {
	switch depth := l.Packed.Depth; {
	case l.Match == v1alpha1.MatchImage && depth == 0:
		return p + ".find('[^@]*$')"
	case depth == 0:
		return p
	case l.Match == v1alpha1.MatchImage:
		return fmt.Sprintf("%s.find('^[^/]*(/[^/:@]+){0,%d}')", p, depth-1)
	case l.Match == v1alpha1.MatchDomain:
		return fmt.Sprintf("%s.find('([^.]+[.]){0,%d}[^.]+$')", p, depth-1)
	case l.Match == v1alpha1.MatchCIDR:
		return fmt.Sprintf("cidr(%s).prefixLength() <= %d ? %[1]s : string(cidr(%[1]s.split('/')[0] + '/%[2]d').masked())", p, depth)
	default:
		return fmt.Sprintf("%s.find('^(?s:.){0,%d}')", p, depth)
	}
}

// find returns the CEL that gives, for each of some keys that a table has, a list of the key and its record's fields.
// A key with a line break or a tab could match across lines, and no table has one.
func find(table, keys string, fields int) string {
	var record []string
	for i := range fields {
		record = append(record, "after["+strconv.Itoa(i+1)+"]")
	}
	return fmt.Sprintf(`%[2]s.map(p, !p.contains('\n') && !p.contains('\t'), [p] + dyn(params).data[%[3]s + string(
      %[4]s / %[5]d %% int(%[1]s))].split('\n' + p + '\n', 2)).
      map(cut, size(cut) == 3, [dyn(cut[2].split('\t', %[6]d))].map(after, [dyn(cut[0]), %[7]s])[0])`,
		shardData+table, keys, expr.Quote(table+"."), packed.HashCEL("p"), v1alpha1.MaxShards, fields+2, strings.Join(record, ", "))
}

// packedEntries finds a key's candidates. Each hit is an entry, its end and its other attributes.
func (l Lookup) packedEntries(fields, candidates string, hasEnded func(end string) string) string {
	if l.Match == v1alpha1.MatchExact {
		candidates += ".filter(p, " + couldBeEntry("p") + ")"
	}
	entry := ""
	if l.Expression != "" || l.reads(l.MessageExpression).Field("entry") != nil {
		entry = ",\n  'entry': dyn((size(hits) == 0 ? [] : [hits[0]]).map(h, " + attributes + "))"
	}
	return `[dyn(` + find(packed.EntriesKey, candidates, 2) + `)].map(found,
  [found.filter(h, h[1] == '' || !` + hasEnded("h[1]") + `)].map(hits, {` + fields + `,
  'entries': dyn(hits.map(h, h[0])), 'hits': dyn(hits), 'ends': dyn(found.exists(h, h[1] != ''))` + entry + `})[0])[0]`
}

func separator(level int) string { return expr.Quote(packed.Separators[level : level+1]) }

// text decodes a string.
func text(encoded string) string {
	decoded := encoded + ".substring(1)"
	for _, character := range packed.Escaped {
		decoded += ".replace(" + expr.Quote(packed.Escape(character)) + ", " + expr.Quote(string(character)) + ")"
	}
	return fmt.Sprintf("(!%s.contains('%%') ? %[1]s.substring(1) : %s)", encoded, decoded)
}

// texts decodes a list of strings.
func texts(encoded string) string {
	return fmt.Sprintf("(%s == '' ? [] : %[1]s.split(%s)).map(t, %s)", encoded, separator(0), text("t"))
}

// attributes decodes the hit `h` into the map that an Allowlist would have held.
var attributes = "[" + values("h[2]", 0) + " + (h[1] == '' ? [] : [dyn(" + expires + "), dyn(h[1])])].map(v,\n    " + fieldsInTurn() + ")[0]"

// values decodes the items of a list or a map at one level.
func values(encoded string, level int) string {
	nested := "dyn(null)"
	if level+1 < len(packed.Separators) {
		nested = "t == 'n' ? dyn(null) : [" + values("t.substring(1)", level+1) + "].map(v, t.startsWith('l') ? dyn(v) : dyn(" + fieldsInTurn() + "))[0]"
	}
	return fmt.Sprintf(`(%s == '' ? [] : %[1]s.split(%s)).map(t, t.startsWith('s') ? dyn(%s) :
    t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
    %s)`, encoded, separator(level), text("t"), nested)
}

// fieldsInTurn makes a map of the list `v` of keys and values. A field that isn't there takes the key 0, which no
// real one has. The type of `v` must be known to be a list, or the API server's compiler panics.
func fieldsInTurn() string {
	fields := make([]string, packed.MaxFields)
	for i := range fields {
		fields[i] = fmt.Sprintf("?v[?%d].orValue(0): v[?%d]", 2*i, 2*i+1)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
