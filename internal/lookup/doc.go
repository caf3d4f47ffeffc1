// Package lookup renders the policy that reads a list, and reads such a policy back as a typed value.
package lookup
