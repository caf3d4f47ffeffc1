package v1alpha1

// The bounds of Packed's fields.
const (
	MaxShards      = 64
	MaxPackedDepth = 128
)

// MaxPackedName is the longest name of a packed mirror. It leaves room for the suffixes of its ConfigMaps' names.
const MaxPackedName = 200

// Packed publishes a list as ConfigMaps of a few long strings, so that a write costs the API server about
// the same however long the list is.
type Packed struct {
	// shards is the number of ConfigMaps. Each holds up to 1 MiB and has a binding of its own, so use as
	// few as the list needs. status.recommendedShards says when to use more.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	Shards int32 `json:"shards"`

	// depth is how much of a key chooses its shard: characters under match Prefix, labels under Domain, bits
	// under CIDR, and parts of the repository under Image. An entry that is wider than this is copied into every
	// shard. Left out, the whole key chooses, and every wildcard, block or repository is copied.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=128
	// +optional
	Depth int32 `json:"depth,omitempty"`
}
