// Package cli is the bulkhead-lab command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead-scheduler/bulkhead/internal/lab/bench"
	"github.com/bulkhead-scheduler/bulkhead/internal/lab/replay"
	"github.com/bulkhead-scheduler/bulkhead/internal/terminal"
	"github.com/bulkhead-scheduler/bulkhead/internal/version"
)

// Exit codes.
const (
	exitFailed      = 1
	exitBadInput    = 2
	exitBroken      = 3
	exitInterrupted = 130
)

// exitError carries an exit code. With no cause, all has been said already.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func badInput(err error) error {
	return &exitError{exitBadInput, err}
}

func broken(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitBroken, err}
}

// Main runs the command with the process's arguments and streams, and returns its exit code.
// The first signal starts the clean-up; a second ends the process.
func Main() int {
	// cobra would give every command the --version that Kubernetes registers globally, which does nothing here.
	pflag.CommandLine = pflag.NewFlagSet(os.Args[0], pflag.ExitOnError)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs the command until it ends or the context does, and returns its exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	// An error before any command has begun is one of usage; after that, by default, a failure.
	code := exitBadInput
	root := &cobra.Command{
		Use:   "bulkhead-lab",
		Short: "Try Bulkhead on a real Kubernetes control plane",
		Example: `  bulkhead-lab list
  bulkhead-lab run separation
  bulkhead-lab up --kubeconfig lab.kubeconfig`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			if err == nil {
				code = exitFailed
			}
			return err
		},
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(
		bench.NewCommand(),
		newList(),
		replay.NewCommand(badInput),
		newRun(stderr),
		newUp(),
	)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		code = exit.code
	}
	// An error without text is a verdict, which an interrupt of --keep does not change.
	if ctx.Err() != nil && err.Error() != "" {
		code, err = exitInterrupted, errors.New("interrupted")
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(stderr, "bulkhead-lab:", terminal.Printable(strings.ReplaceAll(strings.TrimRight(line, "\n"), "\t", "  ")))
	}
	return code
}
