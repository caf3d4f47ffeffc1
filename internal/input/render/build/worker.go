package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"
)

const (
	// workerArgument makes this program a worker. Its limit of memory follows.
	workerArgument  = "__build-worker"
	exitOutOfMemory = 3
	// maxOutput limits what one build may produce, since that is held outside the worker.
	maxOutput = 128 << 20
)

// job is what a worker is asked to do. One of the requests is set.
type job struct {
	Helm      *HelmRequest
	Kustomize *KustomizeRequest
	Task      *taskRequest
	Fetched   []fetched
}

// answer is a worker's reply. If there are Needs, the job can't be done without them.
type answer struct {
	Result
	// Output is that of a task.
	Output json.RawMessage `json:",omitempty"`
	Needs  []remote
	Error  *Error
}

// ServeIfWorker returns at once, unless a Builder started this process. Then it serves builds and tasks, and exits.
func ServeIfWorker(tasks ...Task) {
	if len(os.Args) != 3 || os.Args[1] != workerArgument {
		return
	}
	limit, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err != nil {
		return
	}
	debug.SetGCPercent(400) // A build makes much garbage and keeps little, and the limit on memory still holds.
	go watchMemory(limit)
	answers := json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // What a library prints must not pass for an answer.

	jobs := make(chan job)
	go func() { // Stdin is read even during a build, so that the worker exits as soon as its parent does.
		for in := json.NewDecoder(os.Stdin); ; {
			var j job
			if in.Decode(&j) != nil {
				os.Exit(0)
			}
			jobs <- j
		}
	}()
	known := heads{}
	for j := range jobs {
		if answers.Encode(serve(j, tasks, known)) != nil {
			os.Exit(0)
		}
	}
}

func watchMemory(limit int64) {
	debug.SetMemoryLimit(limit / 4 * 3) // So that garbage is collected before it takes the worker past the limit.
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limit) { //nolint:gosec // The limit is positive.
			os.Exit(exitOutOfMemory)
		}
	}
}

func serve(j job, tasks []Task, known heads) answer {
	w := newWorkspace(j.Fetched, known)
	// Kustomize reads any file that is named by a URL with the default client, and can be given no other.
	http.DefaultTransport = w
	objects, output, err := w.do(j, tasks)
	size := len(output)
	for _, object := range objects {
		size += len(object.YAML)
	}
	if size > maxOutput {
		err = fmt.Errorf("its output is larger than the limit of %d MiB", maxOutput>>20)
	}
	got := answer{Result: Result{Read: w.read, Notes: w.notes}, Needs: w.needs}
	if err == nil {
		got.Objects, got.Output = objects, output
		return got
	}
	got.Error = &Error{Message: w.shorten(err.Error())}
	if located, ok := errors.AsType[*Error](err); ok {
		got.Error.File, got.Error.Line, got.Error.OfValues = located.File, located.Line, located.OfValues
	}
	return got
}

func (w *workspace) do(j job, tasks []Task) (objects []Object, output []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // Kustomize panics on some malformed objects.
			err = fmt.Errorf("the build failed: %v", cause)
		}
	}()
	switch {
	case j.Task != nil:
		output, err = j.Task.do(tasks)
	case j.Helm != nil:
		objects, err = w.helm(*j.Helm)
	default:
		objects, err = w.kustomize(*j.Kustomize)
	}
	return objects, output, err
}
