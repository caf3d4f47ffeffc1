// Package param writes a list as the ConfigMaps that rendered policies take as params, and reads it back.
//
// A list has one head, which holds its lease, and one or more shards, which hold its entries. A lookup has a binding for
// each of the two, and every param that those select must admit a request. Each shard says which keys it judges, and
// holds every entry that could decide them. So a list may have two sets of shards for a while, and then admits only what
// both do, but it must never lack a shard for some key.
//
// Even a short list has a shard. The API server lists the params of two bindings at different moments, so if entries
// could move between the head and the shards, a request might find them in neither.
//
// Installed policies read this format in CEL, and must keep working under later controllers. A change to the hash or
// the encoding therefore needs new labels.
package param
