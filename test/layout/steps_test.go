package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The init statement of an if or a switch is read as part of the question that it asks. A step that has to happen
// whatever the answer is easily missed there, so it gets a line of its own.
func TestOneStepToALine(t *testing.T) {
	files := token.NewFileSet()
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "bin", "testdata"}, entry.Name()) {
			return filepath.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, step := range hiddenSteps(file) {
			t.Errorf("%s: move this statement out of the if or switch, to a line of its own", files.Position(step.Pos()))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestHiddenSteps(t *testing.T) {
	for statement, want := range map[string]int{
		"if err := f(); err != nil {}":            0,
		"if v, ok := m[k]; ok {}":                 0,
		"if x, err = f(); err != nil {}":          0,
		"if x, ok = m[k]; !ok {}":                 0,
		"switch n := f(); { case n > 0: }":        0,
		"switch x := f(); x.(type) {}":            0,
		"if x = f(); x != nil {}":                 1,
		"if x, err = f(); x != nil {}":            1,
		"if f.a = !f.b; f.b {}":                   1,
		"if n += 2; n > most {}":                  1,
		"if n++; n > most {}":                     1,
		"if f(); done {}":                         1,
		"if x := f(); y.x {}":                     1,
		"if a {} else if x = f(); b {}":           1,
		"switch x := f(); y { case 1: print(x) }": 1,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func _() {"+statement+"}", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(hiddenSteps(file)); got != want {
			t.Errorf("%s: found %d hidden steps, want %d", statement, got, want)
		}
	}
}

// hiddenSteps returns the init statements in a file that do more than prepare their condition.
func hiddenSteps(file *ast.File) []ast.Stmt {
	var steps []ast.Stmt
	for node := range ast.Preorder(file) {
		init, conditions := header(node)
		if init != nil && !prepares(init, conditions) {
			steps = append(steps, init)
		}
	}
	return steps
}

// header returns the init statement of an if or a switch, and all that decides which branch is taken.
func header(node ast.Node) (init ast.Stmt, conditions []ast.Node) {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init, []ast.Node{node.Cond}
	case *ast.TypeSwitchStmt:
		return node.Init, []ast.Node{node.Assign}
	case *ast.SwitchStmt:
		if node.Tag != nil {
			conditions = append(conditions, node.Tag)
		}
		for _, clause := range node.Body.List {
			for _, value := range clause.(*ast.CaseClause).List {
				conditions = append(conditions, value)
			}
		}
		return node.Init, conditions
	}
	return nil, nil
}

// prepares reports whether init declares a name that the conditions use, or assigns the error or ok value that they
// test. Without types, such a value is known by its name.
func prepares(init ast.Stmt, conditions []ast.Node) bool {
	assignment, ok := init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	return slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool {
		name, ok := target.(*ast.Ident)
		if !ok || !slices.ContainsFunc(conditions, func(c ast.Node) bool { return uses(c, name.Name) }) {
			return false
		}
		isOutcome := name.Name == "ok" || name.Name == "err" || strings.HasSuffix(name.Name, "Err")
		return assignment.Tok == token.DEFINE || assignment.Tok == token.ASSIGN && isOutcome
	})
}

// uses reports whether a variable of this name appears in root. A field of the same name doesn't count.
func uses(root ast.Node, name string) bool {
	fields := map[*ast.Ident]bool{}
	for node := range ast.Preorder(root) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			fields[node.Sel] = true
		case *ast.Ident:
			if node.Name == name && !fields[node] {
				return true
			}
		}
	}
	return false
}
