package v1alpha1

// The labels by which a binding, or the controller, finds the objects of one list in the operator's namespace. The value
// is the mirror's name, shortened if a label can't hold it.
const (
	// HeadLabel marks the ConfigMap that holds a list's lease.
	HeadLabel = "vapmirror.io/head"
	// ShardLabel marks the ConfigMaps that hold a list's entries.
	ShardLabel = "vapmirror.io/shard"
	// TimerLabel marks the Job that owns a head, and that Kubernetes deletes when the lease ends.
	TimerLabel = "vapmirror.io/timer"
)

// ParamFinalizer holds a deleted head or shard in place, so that policies go on reading it until it has a successor.
const ParamFinalizer = "vapmirror.io/in-force"

// ListAnnotation is the mirror's whole name, on a head, a shard, a timer and a rendered binding.
const ListAnnotation = "vapmirror.io/list"

// The annotations that, with ValidUntilAnnotation and KeepAnnotation, hold the state of a head or a shard.
const (
	// ConfirmedAtAnnotation is the time from which the lease counts.
	ConfirmedAtAnnotation = "vapmirror.io/confirmed-at"
	// NarrowedAnnotation is present once the controller has seen the lease end.
	NarrowedAnnotation = "vapmirror.io/narrowed"
	// ExceptionsAnnotation holds the list's exceptions, one per line.
	ExceptionsAnnotation = "vapmirror.io/exceptions"
	// NotAfterAnnotation is a time that can't have passed while the head's timer runs. What ends no earlier is therefore
	// in force, even for a request that doesn't show its time.
	NotAfterAnnotation = "vapmirror.io/not-after"
	// KeepEndsAnnotation is present on a head if an entry that ends could decide a kept key.
	KeepEndsAnnotation = "vapmirror.io/keep-ends"
)
