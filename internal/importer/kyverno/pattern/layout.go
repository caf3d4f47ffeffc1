package pattern

import "strings"

// width is that of a line, before the indentation of the policy's YAML.
const width = 120

// layOut returns a formula's CEL, with a line for each part of what doesn't fit on one.
func layOut(f formula) string { return indented(f, "") }

func indented(f formula, indent string) string {
	if len(indent)+len(f.String()) <= width {
		return f.String()
	}
	switch f := spelled(f).(type) {
	case *junction:
		var lines []string
		for _, part := range f.parts {
			below := indent
			if f.enclose(part, "") != "" {
				below += "  "
			}
			lines = append(lines, f.enclose(part, indented(part, below)))
		}
		return strings.Join(lines, " "+f.operator()+"\n"+indent)
	case *macro:
		return f.around("\n" + indent + "  " + indented(f.body, indent+"  "))
	default:
		return f.String()
	}
}
