package rule

// Paths returns where the lookup and its keys stand in the rule's file.
func (l Lookup) Paths() (lookup, keys string) { return l.path, l.keysPath }
