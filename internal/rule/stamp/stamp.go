// Package stamp writes the CEL that tells a request's time. CEL has no clock, but the API server stamps an object
// before admission: a create in creationTimestamp, and an update in an entry of managedFields.
//
// A requester can write managedFields too, and can keep the server's own stamp out of it in these ways:
//
//   - An update that sets no field, because it only removes or reorders, gets no stamp.
//   - Past ten entries of updates, the server folds the oldest into one named ancient-changes, or drops them.
//     The requester chooses which are the oldest, and can send the request under that name.
//   - An entry that the server can't convert makes it put the old entries back.
//   - An object whose managedFields were cleared gets none until the next server-side apply.
//   - A second update within one second repeats the stamp of the first, so a forged one is the only one that is new.
//
// So an update's stamps count only where it can be shown that the server's is among them.
package stamp

import (
	"fmt"
	"strings"
)

const entries = "dyn(object).metadata.?managedFields.orValue([])"

// All gives every stamp of an updated object, whoever wrote it.
const All = entries + ".filter(m, has(m.time)).map(m, m.time)"

const isNew = "!dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)"

// New gives the stamps that an update adds, whoever wrote them.
const New = entries + ".filter(m, has(m.time) &&\n  " + isNew + ").map(m, m.time)"

// recorded is false whenever the server has folded entries, since that always leaves ten, or has put the old ones back.
const recorded = "size(" + entries + ".filter(m, m.?operation.orValue('') == 'Update')) < 10 &&\n" +
	"  dyn(object).metadata.?managedFields != dyn(oldObject).metadata.?managedFields"

// Older servers don't stamp every subresource. A requester can't write managedFields through one, so there a new stamp is the server's.
const isMainResource = "request.?subResource.orValue('') == ''"

// IncludesServers says that one of an update's stamps is the server's. A deadline that is after them all hasn't passed.
var IncludesServers = recorded + " && (" + isMainResource + " || size(" + New + ") > 0) &&\n" + setsAField(anyField)

// OfSetters gives the stamps of the entries that own a field which an update sets. Unless there are none, the server's is
// among them, so if they all agree they tell the time. The server takes such a field away from every other entry.
var OfSetters = "!(" + recorded + ") ? [] :\n" + entries + ".filter(m, has(m.time) && (" + isMainResource + " || " + isNew + ") &&\n" +
	"[m.?fieldsV1.orValue({})].exists(owned1,\n" + setsAField(ownedField) + ")).map(m, m.time)"

// The steps that lead from one level of an object to the next, since CEL has no recursion. In each, # stands for the
// level and @ for the next one. An item of a list counts as set if it sets a field of every old item that it could be.
const (
	anyField = `new#.exists(f#, ONLY(!(f# in old#) || new#[f#] != old#[f#] &&
  (type(new#[f#]) == list ? new#[f#].filter(e, !(e in old#[f#])) : [new#[f#]]).exists(new@,
  (type(old#[f#]) == list ? old#[f#] : [old#[f#]]).all(old@, type(new@) != map ||
NEXT))))`

	// An entry that owns part of a list is taken to own all of it, which null stands for. Only in the lists that several
	// tools commonly share are items told apart, by their names.
	ownedField = `new#.exists(f#, ONLY(owned# == null || 'f:' + f# in owned#) && (!(f# in old#) || new#[f#] != old#[f#] &&
  [type(new#[f#]) == list && f# in ['containers', 'initContainers', 'env'] && owned# != null && size(owned#['f:' + f#]) > 0].exists(named,
  (type(new#[f#]) != list ? [new#[f#]] : new#[f#].filter(e, !(e in old#[f#]) && (!named || new#[f#].exists_one(o, o.name == e.name)))).exists(new@,
  [named ? owned#['f:' + f#][?'k:{"name":"' + new@.name + '"}'].orValue({}) : owned# == null || type(new#[f#]) == list ? dyn(null) : owned#['f:' + f#]].exists(owned@,
  (!named || size(owned@) > 0) && (type(old#[f#]) != list ? [old#[f#]] : old#[f#].filter(o, !named || o.name == new@.name)).all(old@, type(new@) != map ||
NEXT))))))`
)

// depth reaches a limit of a container of a CronJob.
const depth = 9

// requestersFields leaves out, by level, the fields that the server changes after it has stamped the object, or never stamps.
var requestersFields = map[int]string{
	1: "f1 != 'status' && ",
	2: "(f1 != 'metadata' || f2 in ['labels', 'annotations', 'finalizers', 'ownerReferences']) && ",
	3: "f3 != 'deprecated.daemonset.template.generation' && ",
}

// setsAField returns the condition that an update adds a field or gives one another value, which the server always stamps.
func setsAField(step string) string {
	text := "[dyn(object)].exists(new1, [dyn(oldObject)].exists(old1,\nNEXT))"
	for level := 1; level <= depth; level++ {
		next := strings.NewReplacer("#", fmt.Sprint(level), "@", fmt.Sprint(level+1), "ONLY", requestersFields[level]).Replace(step)
		text = strings.Replace(text, "NEXT", next, 1)
	}
	return strings.Replace(text, "NEXT", "false", 1)
}
