// Command meter runs a program, and writes its seconds, CPU seconds and peak MiB to a file.
//
// Linux starts a child's peak memory at its parent's, so a large benchmark process can't measure it by itself.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: meter FILE PROGRAM [ARGUMENT]...")
	}
	command := exec.CommandContext(context.Background(), os.Args[2], os.Args[3:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	started := time.Now()
	err := command.Run()
	if command.ProcessState == nil {
		log.Fatal(err)
	}
	elapsed, state := time.Since(started), command.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024 //nolint:forcetypeassert // It is so on every Unix.
	if runtime.GOOS == "darwin" {                                     // There it is in bytes, not in KiB.
		peak /= 1024
	}
	if err := os.WriteFile(os.Args[1], fmt.Appendln(nil, elapsed.Seconds(), (state.UserTime()+state.SystemTime()).Seconds(), peak), 0o600); err != nil {
		log.Fatal(err)
	}
	os.Exit(state.ExitCode())
}
