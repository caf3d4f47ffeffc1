package build

import (
	"context"
	"encoding/json"
	"fmt"
)

// Task is work whose cost a repository's author controls, such as filling in a template. It runs in a worker, under the
// limits of a build.
type Task struct {
	name string
	do   func(input []byte) ([]byte, error)
}

// NewTask makes a task of a function. Its input and output pass through JSON, and its error arrives as an *Error.
func NewTask[In, Out any](name string, do func(In) (Out, error)) Task {
	return Task{name, func(data []byte) ([]byte, error) {
		var input In
		if err := json.Unmarshal(data, &input); err != nil {
			return nil, err
		}
		output, err := do(input)
		if err != nil {
			return nil, err
		}
		return json.Marshal(output)
	}}
}

// Run does the task of that name, which must have been given to ServeIfWorker.
func (b *Builder) Run(ctx context.Context, task string, input, output any) error {
	data, err := json.Marshal(input)
	if err != nil {
		return err
	}
	answer, err := b.workers.run(ctx, job{Task: &taskRequest{task, data}})
	switch {
	case err != nil:
		return err
	case answer.Error != nil:
		return answer.Error
	default:
		return json.Unmarshal(answer.Output, output)
	}
}

type taskRequest struct {
	Name  string
	Input json.RawMessage
}

func (r *taskRequest) do(tasks []Task) ([]byte, error) {
	for _, task := range tasks {
		if task.name == r.Name {
			return task.do(r.Input)
		}
	}
	return nil, fmt.Errorf("this program has no task %q", r.Name)
}
