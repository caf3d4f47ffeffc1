// Package requester has a seeded requester try to start Pods on keys that aren't allowed, against a real
// API server and controller manager on loopback.
package requester
