package expr

import (
	"slices"
	"strconv"
)

// ReadSet is the part of a value that expressions can read. Even an empty ReadSet means that the value's presence and
// type are read. Two values that agree in all that the set names give the same results at the same cost.
type ReadSet struct {
	// Whole means that any part of the value may be read.
	Whole bool
	// Fields are the fields of a map that are read by name.
	Fields []Field
	// Each is what is read of every element, if the value is looped over or its size is taken. The list's length then
	// counts as read too. If the value turns out not to be a list, all of it counts as read.
	Each *ReadSet
	// Searched means that some of Fields are asked for with "in". If the value turns out not to be a
	// map, all of it counts as read.
	Searched bool
	// Tested means that an expression asks whether the value is there, as has and orValue do.
	Tested bool
}

// Field is one field of a map, with what is read of it.
type Field struct {
	Name string
	*ReadSet
}

// Field returns what is read of a field by its name, or nil.
func (s *ReadSet) Field(name string) *ReadSet {
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return s.Fields[i].ReadSet
	}
	return nil
}

// WholeAt returns the set that reads all of the value at a path.
func WholeAt(path Path) *ReadSet {
	if len(path) == 0 {
		return &ReadSet{Whole: true}
	}
	return &ReadSet{Fields: []Field{{path[0], WholeAt(path[1:])}}}
}

// Add makes the set cover what another does too. The two share no memory afterwards.
func (s *ReadSet) Add(other *ReadSet) {
	s.Whole = s.Whole || other.Whole
	s.Searched = s.Searched || other.Searched
	s.Tested = s.Tested || other.Tested
	if other.Each != nil {
		origins{s}.each()[0].Add(other.Each)
	}
	for _, field := range other.Fields {
		origins{s}.field(field.Name)[0].Add(field.ReadSet)
	}
}

// Touches reports whether the value at a path, any part of it or its presence may be read.
func (s *ReadSet) Touches(path Path) bool {
	if len(path) == 0 || s.Whole || s.Each != nil {
		return true
	}
	field := s.Field(path[0])
	return field != nil && field.Touches(path[1:])
}

// ReadsValue reports whether more than its presence may be read of the value at a path. Unlike Touches, it follows the
// path into lists, where the path gives an element's index in decimal. The set may be nil.
func (s *ReadSet) ReadsValue(path Path) bool {
	switch {
	case s == nil:
		return false
	case s.Whole:
		return true
	case len(path) == 0:
		return s.Each != nil || len(s.Fields) > 0
	}
	_, err := strconv.Atoi(path[0])
	return s.Searched && err == nil || s.Each.ReadsValue(path[1:]) || s.Field(path[0]).ReadsValue(path[1:])
}

// Paths returns, sorted, the paths that must be compared to tell whether two values differ in what is read.
// It takes the value itself to be present. An empty path stands for all of the value.
func (s *ReadSet) Paths() []Path {
	if s.Whole || s.Each != nil || s.Searched {
		return []Path{{}}
	}
	var paths []Path
	for _, field := range s.Fields {
		below := field.Paths()
		if field.Tested || len(below) == 0 {
			below = []Path{{}}
		}
		for _, path := range below {
			paths = append(paths, slices.Concat(Path{field.Name}, path))
		}
	}
	return Outermost(paths)
}

// Outermost sorts paths and drops each that lies within another.
func Outermost(paths []Path) []Path {
	slices.SortFunc(paths, slices.Compare)
	var outer []Path
	for _, path := range paths {
		if len(outer) == 0 || !path.HasPrefix(outer[len(outer)-1]...) {
			outer = append(outer, path)
		}
	}
	return outer
}
