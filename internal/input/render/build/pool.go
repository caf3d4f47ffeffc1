package build

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"
)

// maxWorkers bounds the memory that builds take together on a machine with many cores.
const maxWorkers = 8

// pool runs jobs in worker processes, one at a time in each. Neither Helm nor Kustomize can be cancelled, and
// Kustomize has global state.
type pool struct {
	timeout   time.Duration
	maxMemory uint64
	// idle holds one element for each worker that is free to run. The element is nil until that worker has been
	// started.
	idle chan *process
}

// process is a worker, as the pool sees it.
type process struct {
	command *exec.Cmd
	jobs    io.Writer
	answers *json.Decoder
}

func newPool(timeout time.Duration, maxMemory uint64) *pool {
	p := &pool{timeout: timeout, maxMemory: maxMemory, idle: make(chan *process, min(runtime.GOMAXPROCS(0), maxWorkers))}
	for range cap(p.idle) {
		p.idle <- nil
	}
	return p
}

func (p *pool) close() {
	for range cap(p.idle) {
		if worker := <-p.idle; worker != nil {
			worker.stop()
		}
	}
}

func (p *pool) run(ctx context.Context, j job) (*answer, error) {
	var worker *process
	select {
	case worker = <-p.idle:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { p.idle <- worker }()
	if worker == nil {
		var err error
		if worker, err = p.start(ctx); err != nil {
			return nil, &Error{Message: "can't start a process to build it: " + err.Error()}
		}
	}

	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	running := worker.command.Process
	disarm := context.AfterFunc(limited, func() { _ = running.Kill() })
	var got answer
	err := json.NewEncoder(worker.jobs).Encode(j)
	if err == nil {
		err = worker.answers.Decode(&got)
	}
	if disarm() && err == nil {
		return &got, nil
	}

	state := worker.stop()
	worker = nil
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, &Error{Message: fmt.Sprintf("building it took longer than the limit of %s", p.timeout)}
	case state.ExitCode() == exitOutOfMemory:
		return nil, &Error{Message: fmt.Sprintf("building it took more memory than the limit of %d MiB", p.maxMemory>>20)}
	}
	return nil, &Error{Message: fmt.Sprintf("the process that built it crashed (%s)", state)}
}

func (p *pool) start(ctx context.Context) (*process, error) {
	if slices.Contains(os.Args, workerArgument) { // This is a worker already, and each would start another.
		return nil, errors.New("this program doesn't call ServeIfWorker")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The worker outlives the build that it is started for.
	command := exec.CommandContext(context.WithoutCancel(ctx), self, workerArgument, strconv.FormatUint(p.maxMemory, 10))
	// A worker gets none of our environment. Without a PATH, Kustomize can't start git either.
	command.Env = []string{"PATH="}
	jobs, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return &process{command: command, jobs: jobs, answers: json.NewDecoder(answers)}, nil
}

func (w *process) stop() *os.ProcessState {
	_ = w.command.Process.Kill() // It may have ended already.
	_ = w.command.Wait()
	return w.command.ProcessState
}
