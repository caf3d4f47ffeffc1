package report

// Change is what a pull request does to what a repository deploys.
type Change struct {
	// Base is the ref as the user gave it, and MergeBase the commit that the working tree was compared with.
	Base      string `json:"base"`
	MergeBase string `json:"mergeBase"`
	// Loosened is what the change newly leaves out or excuses. It fails the run unless it is Accepted.
	Loosened []Loosening `json:"loosened"`
	Accepted bool        `json:"accepted,omitempty"`
	// Basis names the rules, settings and states that the change touches. If there is one, every unit was judged.
	Basis   []string       `json:"basis,omitempty"`
	Objects []ObjectChange `json:"objects"`
	Keys    []NewKey       `json:"keys"`
	// OldFindings counts the refusals and warnings that the base has too, among the objects that were judged.
	OldFindings int `json:"oldFindings"`
}

// NeedsAccepting reports whether the change fails for what it loosens. The change may be nil.
func (c *Change) NeedsAccepting() bool { return c != nil && len(c.Loosened) > 0 && !c.Accepted }

// Loosening is one thing that the base's rules and settings would hold against the repository, and the change's don't.
type Loosening struct {
	What   string `json:"what"`
	Reason string `json:"reason"`
	File   string `json:"file,omitempty"`
}

// Edit says what a change does to an object.
type Edit string

// The values of Edit.
const (
	Added   Edit = "added"
	Changed Edit = "changed"
	Removed Edit = "removed"
)

// ObjectChange is an object that differs from the base.
type ObjectChange struct {
	Edit Edit `json:"change"`
	Object
	Unit string `json:"unit,omitempty"`
	File string `json:"file,omitempty"`
	// Diff returns the lines of a unified diff, which hold no value of a Secret. It is a function because only the few
	// that fit a comment are worked out. It is nil in a report that was read from JSON.
	Diff func() []string `json:"-"`
}

// NewKey is a key that a lookup takes from some objects, and didn't take from them at the base.
type NewKey struct {
	Policy string   `json:"policy"`
	Key    string   `json:"key"`
	Users  []Object `json:"users"`
}
