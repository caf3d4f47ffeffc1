// Package importer measures vapmirror import on the engines' own libraries, which are no part of this repository. Each test
// is skipped unless a variable names a checkout:
//
//	KYVERNO_POLICIES=~/kyverno/policies go test -vet=off ./test/importer -run 'TestKyvernoLibrary' -v
//	GATEKEEPER_LIBRARY=~/gatekeeper-library go test -vet=off ./test/importer -run 'TestGatekeeperLibrary' -v
//
// It prints a line for each policy that is left (LEFT), for each expected result that differs or wasn't run (DIFFERS, NOT RUN)
// and for each finding of lint (LINT), and then the totals. These variables change the run:
//
//	IMPORT_ONLY=REGEXP   only the policies whose path matches, such as ^other/ or pod-security
//	IMPORT_QUICK=1       only convert and run the tests, without lint
//	IMPORT_OUTPUT=DIR    keep each policy's output and RuleTests, under its path
//	IMPORT_SERVER=1      also install every converted policy on a real API server, and wait for its type check
package importer
