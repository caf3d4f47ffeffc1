package release

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/vapmirror/vapmirror/internal/cli"
	"github.com/vapmirror/vapmirror/test/harness"
)

// recipe returns the first YAML block of the page that holds the text.
func recipe(t *testing.T, text string) string {
	t.Helper()
	for _, block := range yamlBlock.FindAllStringSubmatch(read(t, checkout+"/docs/check/pipelines.md"), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("no recipe holds %q", text)
	return ""
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// TestExampleConfigurations runs check under the manual's files, in a repository that has what they name.
func TestExampleConfigurations(t *testing.T) {
	t.Parallel()
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: default}}\n"
	for _, example := range []string{recipe(t, "render: true"), yamlBlock.FindStringSubmatch(read(t, checkout+"/docs/check/configuration.md"))[1]} {
		repository := write(t, map[string]string{
			".vapmirror.yaml": example, "snapshot.json": `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}`,
			"rules/rule.yaml": read(t, checkout+"/config/samples/node-class/rule.yaml"), "clusters/namespace.yaml": namespace,
			"apps/kustomization.yaml": "resources: [bad.yaml]\nnamePrefix: built-\n", "apps/bad.yaml": badManifest,
		})
		expect(t, command(t, repository, nil, harness.Program("vapmirror"), "check", "--half", "self-contained"), 1, "built-bad")
	}
}

func TestPipelineRecipes(t *testing.T) {
	page := read(t, checkout+"/docs/check/pipelines.md")

	var commands [][]string
	for _, match := range regexp.MustCompile("(?m)(?:^|[ '`])vapmirror ([^'`\n]+)").FindAllStringSubmatch(page, -1) {
		commands = append(commands, strings.Fields(match[1]))
	}
	for _, match := range regexp.MustCompile("(?m)^\\|.*?`(--[^`]+)`").FindAllStringSubmatch(page, -1) {
		commands = append(commands, strings.Fields("check "+match[1]))
	}
	inText := len(commands)

	// A container gives its arguments as a list.
	var visit func(any)
	visit = func(node any) {
		switch node := node.(type) {
		case []any:
			for _, item := range node {
				visit(item)
			}
		case map[string]any:
			if args, ok := node["args"].([]any); ok {
				var command []string
				for _, arg := range args {
					command = append(command, arg.(string))
				}
				commands = append(commands, command)
			}
			for _, value := range node {
				visit(value)
			}
		}
	}
	for _, block := range yamlBlock.FindAllStringSubmatch(page, -1) {
		for decoder := yaml.NewDecoder(strings.NewReader(block[1])); ; {
			var document map[string]any
			if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%v in:\n%s", err, block[1])
			}
			visit(document)
		}
	}
	if inText == 0 || len(commands) == inText {
		t.Fatalf("the page's commands were not found: %q", commands)
	}

	for _, args := range commands {
		root := cli.NewRoot()
		root.InitDefaultCompletionCmd()
		command, rest, err := root.Find(args)
		if err != nil || command == root {
			t.Errorf("%q: no such command: %v", args, err)
			continue
		}
		command.InitDefaultHelpFlag()
		if err := errors.Join(command.ParseFlags(rest), command.ValidateArgs(command.Flags().Args())); err != nil {
			t.Errorf("%q: %v", args, err)
		}
	}
}
