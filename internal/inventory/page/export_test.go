package page

// The tests that run expressions over a page are in page_test, since the packages that they need import this one.
const MaxDepth, RememberFrom = maxDepth, rememberFrom

var EagerJSON, EagerCSV, EagerLines = eagerJSON, eagerCSV, eagerLines
