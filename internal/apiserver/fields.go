package apiserver

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
)

const clientSideManager = "kubectl-client-side-apply"

// fieldManager returns the server's field manager for the kind. The one for a server-side apply differs in two ways. It
// ignores status if only a subresource can write that, and it makes the request undecided if it needs a conversion that
// can't be reproduced.
func (r *request) fieldManager(apply bool) (*managedfields.FieldManager, error) {
	gvk := r.resource.GVK()
	hub, build := gvk.GroupVersion(), managedfields.NewDefaultCRDFieldManager
	if codec.IsBuiltin(gvk) {
		hub.Version, build = runtime.APIVersionInternal, managedfields.NewDefaultFieldManager
	}
	var ignored map[fieldpath.APIVersion]fieldpath.Filter
	if apply && !r.resource.InlineStatus {
		status := fieldpath.NewExcludeSetFilter(fieldpath.NewSet(fieldpath.MakePathOrDie("status")))
		ignored = map[fieldpath.APIVersion]fieldpath.Filter{fieldpath.APIVersion(r.resource.APIVersion()): status}
	}
	convertor := r.codec
	if apply {
		convertor = watchedCodec{r.codec, r.view}
	}
	return build(r.codec.TypeConverter(gvk), convertor, r.codec, r.codec, gvk, hub, "", ignored)
}

// stampFields fills in managedFields, as the server's field manager does for a client-side apply. A lookup takes the
// time of an update from their time stamps. This is slow, so callers do it only if a policy reads them.
func (r *request) stampFields(now time.Time) {
	manager, err := r.fieldManager(false)
	if !r.ok(err) {
		return
	}
	live := r.old
	if live == nil {
		if live, err = r.codec.New(r.resource.GVK()); !r.ok(err) {
			return
		}
	}
	before := managedFieldsOf(live)
	r.metadata().SetManagedFields(markStamps(r.metadata().GetManagedFields(), clientSideManager))
	r.object = manager.UpdateNoErrors(live, r.object, clientSideManager)
	r.metadata().SetManagedFields(restamp(r.metadata().GetManagedFields(), before, clientSideManager, now))
}

var oldStamp = time.Unix(1, 0)

// markStamps sets a manager's time stamps to oldStamp before the field manager runs. The field manager stamps what it
// changes with this machine's clock, so restamp can then tell which entries it changed.
func markStamps(entries []metav1.ManagedFieldsEntry, manager string) []metav1.ManagedFieldsEntry {
	marked := slices.Clone(entries)
	for i := range marked {
		if marked[i].Manager == manager && marked[i].Subresource == "" {
			marked[i].Time = &metav1.Time{Time: oldStamp}
		}
	}
	return marked
}

// restamp corrects a manager's time stamps after the field manager has run. An entry that it changed gets now, the time
// of the request. Any other gets its stamp back from before.
func restamp(entries, before []metav1.ManagedFieldsEntry, manager string, now time.Time) []metav1.ManagedFieldsEntry {
	for i, entry := range entries {
		if entry.Manager != manager || entry.Subresource != "" || entry.Time == nil {
			continue
		}
		stamp := metav1.NewTime(now.Truncate(time.Second))
		for _, old := range before {
			switch {
			case old.Manager != manager || old.Subresource != "" || old.APIVersion != entry.APIVersion || old.Time == nil:
			case entry.Time.Time.Equal(oldStamp):
				stamp = *old.Time
			case old.Time.Equal(&stamp): // The real request will come later than the last one did.
				stamp = metav1.NewTime(stamp.Add(time.Second))
			}
		}
		entries[i].Time = &stamp
	}
	return entries
}

// deployedFields returns the part of an object that Helm or a server-side apply owns, or nil. Of several such owners it
// takes the one that owns most, since the others are likely controllers, which apply only a few fields.
func (r *request) deployedFields(stored cache.Object) []byte {
	var owned []byte
	for _, entry := range stored.GetManagedFields() {
		deploys := entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == "helm"
		if deploys && entry.Subresource == "" && entry.APIVersion == r.resource.APIVersion() && entry.FieldsV1 != nil && len(entry.FieldsV1.GetRawBytes()) > len(owned) {
			owned = entry.FieldsV1.GetRawBytes()
		}
	}
	fields := &fieldpath.Set{}
	if owned == nil || fields.FromJSON(bytes.NewReader(owned)) != nil {
		return nil
	}
	whole, err := r.codec.TypeConverter(r.resource.GVK()).ObjectToTyped(stored, typed.AllowDuplicates)
	if err != nil {
		return nil
	}
	part, _ := json.Marshal(whole.ExtractItems(fields.Leaves(), typed.WithAppendKeyFields()).AsValue().Unstructured()) // It came from JSON.
	return part
}
