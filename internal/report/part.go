package report

// Part is what a slice's report holds beside its results, so that all slices merge into the report of one scan.
type Part struct {
	// Question is a digest of the cluster, the files, the policies and the options. It is the same for all slices of one scan.
	Question string `json:"question"`
	Objects  int    `json:"objects"`
	// CommonNotices is how many of the report's first notices hold for the whole scan. A merge drops the rest, such as
	// those about the slice's own baseline.
	CommonNotices int `json:"commonNotices"`
	// Shares are the findings below each cluster-wide owner, whose objects may lie in several slices.
	Shares []Share `json:"shares,omitempty"`
	// SharesWithout are those of the same scan without its what-if, and Outage says that this is an outage.
	SharesWithout []Share `json:"sharesWithout,omitempty"`
	Outage        bool    `json:"outage,omitempty"`
}

// Share is what one object, with its Pods, adds to the result of its top-level owner.
type Share struct {
	// Top is the top-level owner. Holder is the object that has the findings or, if that is a Pod, its controller.
	Top    Object `json:"top"`
	Holder Object `json:"holder"`
	// Parent is the holder's controller, if it has one.
	Parent Object `json:"-"`
	// Namespace is that of the objects that have the findings.
	Namespace string          `json:"namespace,omitempty"`
	Owner     string          `json:"owner,omitempty"`
	Findings  []SharedFinding `json:"findings"`
}

// SharedFinding is one finding of a Share.
type SharedFinding struct {
	Finding
	// OnHolder says that the message was given for the share's Holder, and not for one of its Pods. Where both
	// have the finding, the result shows the holder's message.
	OnHolder bool `json:"own,omitempty"`
}
