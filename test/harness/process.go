package harness

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// Process is a program that runs until it is killed or its cluster stops.
type Process struct {
	*os.Process
	logPath string
	exited  chan struct{}
}

// environment lets Kubernetes' programs and Helm collect garbage less often, which saves them CPU time. vapmirror's own
// programs run as users run them.
func environment(program, kubeconfig string) []string {
	variables := append(os.Environ(), "KUBECONFIG="+kubeconfig)
	if program == "helm" || program == Asset(filepath.Base(program)) {
		variables = append(variables, "GOGC=400")
	}
	return variables
}

// Run starts a program with KUBECONFIG set to the cluster's administrator's.
func (c *Cluster) Run(program string, args ...string) (*Process, error) {
	logFile, err := os.CreateTemp(c.Directory, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	command := exec.CommandContext(context.Background(), program, args...)
	command.Env = environment(program, c.Kubeconfig)
	command.Stdout, command.Stderr = logFile, logFile
	if err := command.Start(); err != nil {
		return nil, err
	}
	process := &Process{Process: command.Process, logPath: logFile.Name(), exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // Being killed is the normal end.
		close(process.exited)
	}()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes = append(c.processes, process)
	return process, nil
}

// Kill is kill -9, and waits for the process to go.
func (p *Process) Kill() {
	_ = p.Process.Kill() // It may have exited already.
	<-p.exited
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	content, _ := os.ReadFile(p.logPath)
	return string(content)
}

// Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	Code           int
}

// Command runs a program to its end, in the repository's root.
func Command(ctx context.Context, kubeconfig, stdin, program string, args ...string) (Outcome, error) {
	command := exec.CommandContext(ctx, program, args...)
	var stdout, stderr bytes.Buffer
	command.Dir, command.Env = Root(), environment(program, kubeconfig)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewBufferString(stdin), &stdout, &stderr
	err := command.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		err = nil
	}
	return Outcome{Stdout: stdout.String(), Stderr: stderr.String(), Code: command.ProcessState.ExitCode()}, err
}
