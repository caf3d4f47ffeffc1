// Package lookup renders the policy that reads a list, and reads such a policy back as a typed value. The policy's CEL
// is in the folder cel, starting with lookup.cel, and testdata has the result for each list and match.
package lookup
