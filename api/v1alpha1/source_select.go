package v1alpha1

// Paging holds CEL expressions over a page: `body` is its parsed content, and `headers` maps each
// lower-case header name to its value.
//
// +kubebuilder:validation:XValidation:rule="[has(self.nextURL), has(self.cursor), has(self.offset)].filter(x, x).size() <= 1",message="set at most one of nextURL, cursor and offset"
// +kubebuilder:validation:XValidation:rule="!(has(self.single) && self.single) || !(has(self.nextURL) || has(self.cursor) || has(self.offset))",message="single can't stand beside nextURL, cursor or offset"
type Paging struct {
	// single says that the first reply is the whole list, whatever it seems to say of further pages or
	// of a larger total. No Link header is followed.
	// +optional
	Single bool `json:"single,omitempty"`

	// nextURL gives the address of the next page, absolute or relative. null, an empty string or an
	// empty optional ends the listing. If the last page leaves the field out, write `body.?next`.
	// +optional
	NextURL Expression `json:"nextURL,omitempty"`

	// cursor pages by a value that each page gives, sent back in the query or as a GraphQL variable.
	// +optional
	Cursor *Cursor `json:"cursor,omitempty"`

	// offset pages by the number of records read so far. The listing ends at total or, without one,
	// at the first empty page.
	// +optional
	Offset *Offset `json:"offset,omitempty"`

	// total gives the number of records in the whole listing, counted before select.where. A poll
	// that reads another number is no confirmation.
	// +optional
	Total Expression `json:"total,omitempty"`

	// snapshot gives a value that must be the same on every page, such as a list's resourceVersion, or
	// a total that also counts records which the credential may not see.
	// +optional
	Snapshot Expression `json:"snapshot,omitempty"`

	// recordID gives the identity of `item`, one record, such as `item.id`. A record that comes twice
	// shows that rows moved between pages and that another may be skipped, which is no confirmation.
	// +optional
	RecordID Expression `json:"recordID,omitempty"`
}

// Cursor sends a value from each page back to ask for the next.
//
// +kubebuilder:validation:XValidation:rule="has(self.parameter) != has(self.variable)",message="set exactly one of parameter and variable"
type Cursor struct {
	// next gives the cursor. null, an empty string or an empty optional ends the listing.
	// +kubebuilder:validation:MinLength=1
	Next Expression `json:"next"`

	// parameter is the query parameter of url that carries the cursor.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Parameter string `json:"parameter,omitempty"`

	// variable is the GraphQL variable that carries the cursor: a member of "variables" in body.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Variable string `json:"variable,omitempty"`
}

// Offset asks for each page by the number of records read so far.
type Offset struct {
	// parameter is the query parameter of url that carries the number.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Parameter string `json:"parameter"`
}

// Selection holds CEL expressions that turn a page into entries. They see `body` and `headers`, and
// all but items see `item`, one record.
type Selection struct {
	// items gives the list of records in a page. Defaults to `body`, or to `[body]` for source.kubernetes.
	// +optional
	Items Expression `json:"items,omitempty"`

	// where says whether a record is an entry. Defaults to `true`.
	// +optional
	Where Expression `json:"where,omitempty"`

	// key gives a record's key, a string or a number. A record without one fails the poll. Defaults
	// to `item`, for a list of strings, or to `item.metadata.name` for source.kubernetes without items.
	// Here a number with a point or an exponent is the text as written, so that 1.10 stays 1.10.
	// +optional
	Key Expression `json:"key,omitempty"`

	// attributes gives a map that policies read as params.spec.entries[key]. Defaults to `{}`. Names
	// that start with vapmirror.io/ are reserved.
	// +optional
	Attributes Expression `json:"attributes,omitempty"`

	// expires gives the time from which a record's entry is as if withdrawn: a timestamp, text in
	// RFC 3339, or a date such as 2027-03-01 or 1 Mar 2027, which means 00:00 UTC. A date that could
	// mean two days fails the poll. null, an empty string or an empty optional means never.
	// +optional
	Expires Expression `json:"expires,omitempty"`

	// repeats says what becomes of records that have one key.
	// Agree: the record that ends later counts, and those that end together must have the same
	// attributes. This is the default.
	// Join: the lists in their attributes are joined and sorted, with each member once. All else must
	// agree, also their ends.
	// +optional
	Repeats Repeats `json:"repeats,omitempty"`
}

// Repeats is what becomes of records that have one key.
//
// +kubebuilder:validation:Enum=Agree;Join
type Repeats string

// The values of Repeats.
const (
	RepeatsAgree Repeats = "Agree"
	RepeatsJoin  Repeats = "Join"
)

// Expression is CEL source text.
//
// +kubebuilder:validation:MaxLength=4096
type Expression string
