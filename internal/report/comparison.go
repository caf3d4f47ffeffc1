package report

// Comparison is how the verdicts of imported policies compare with those that their first engine has recorded.
// What couldn't be compared is in the coverage.
type Comparison struct {
	// Agreed counts the pairs of an object and a rule on which both have a verdict, and the same one.
	Agreed      int          `json:"agreed"`
	Differences []Difference `json:"differences"`
}

// Difference is an object on which an imported rule and its source disagree.
type Difference struct {
	Object
	// Source and Rule are the values of the imported policy's annotations.
	Source string `json:"source"`
	Rule   string `json:"rule,omitempty"`
	// Refused says that the object fails the imported policy, whatever its bindings' actions.
	Refused bool `json:"refused"`
	// Engine is "pass", "skip", "fail", "warn" or "error", or "none" if the engine has no result for the object.
	Engine string `json:"engine"`
	// Message is that of the side which the object fails.
	Message string `json:"message,omitempty"`
}

// String says the difference in one line.
func (d Difference) String() string {
	text := d.Object.String() + ", under " + d.Source
	if d.Rule != "" {
		text += ", rule " + d.Rule
	}
	ours, theirs := "passes", "says "+d.Engine
	if d.Refused {
		ours = "fails"
	}
	if d.Engine == "none" {
		theirs = "has no result"
	}
	text += ": it " + ours + " here, and the engine " + theirs
	if d.Message != "" {
		text += ": " + d.Message
	}
	return text
}

// Differs may be called on nil.
func (c *Comparison) Differs() bool { return c != nil && len(c.Differences) > 0 }

// comparisonDropped is the gap of a report that was made from one with a comparison, and doesn't hold it.
var comparisonDropped = Gap{Grade: LeftOut, About: AboutStep, What: "the comparison with the engine", Reason: "only the whole report of one cluster holds it"}
