package cli

import (
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// taskResult is an action or a command as juju prints it.
type taskResult struct {
	ID      string         `json:"id" yaml:"id"`
	Log     []string       `json:"log,omitempty" yaml:"log,omitempty"`
	Message string         `json:"message,omitempty" yaml:"message,omitempty"`
	Results map[string]any `json:"results" yaml:"results"`
	Status  string         `json:"status" yaml:"status"`
	Timing  taskTiming     `json:"timing" yaml:"timing"`
	Unit    string         `json:"unit" yaml:"unit"`
}

type taskTiming struct {
	Completed string `json:"completed" yaml:"completed"`
	Enqueued  string `json:"enqueued" yaml:"enqueued"`
	Started   string `json:"started" yaml:"started"`
}

func describeTask(task jujutest.Record) taskResult {
	stamp := func(t time.Time) string { return t.Truncate(time.Second).String() }
	start, end := stamp(task.Start), stamp(task.Start.Add(task.Duration))
	result := taskResult{
		ID: task.Task, Unit: task.Unit, Status: "completed", Message: task.Failure,
		Results: map[string]any{"return-code": task.ExitCode},
		Timing:  taskTiming{Enqueued: start, Started: start, Completed: end},
	}
	// A command that exits non-zero has still completed, unless its commit failed.
	if result.Message == "" && task.Err != nil && task.ExitCode == 0 {
		result.Message = task.Err.Error()
	}
	if result.Message != "" {
		result.Status = "failed"
	}
	maps.Copy(result.Results, task.Results)
	for key, text := range map[string]string{"stdout": task.Stdout, "stderr": task.Stderr} {
		if text != "" {
			result.Results[key] = text
		}
	}
	for _, message := range task.Progress {
		result.Log = append(result.Log, end+" "+message)
	}
	return result
}

// narrate prints an action's progress.
func (op *operation) narrate(s *session) {
	if len(op.tasks) == 0 {
		return
	}
	s.infof("Running operation %d with %d task%s", op.id, len(op.tasks), plural(len(op.tasks)))
	for _, task := range op.tasks {
		s.infof("  - task %s on %s", task.Task, unitTag(task.Unit))
	}
	s.infof("")
	for _, task := range op.tasks {
		for _, message := range task.Progress {
			s.infof("%s %s", task.Start.Format(time.TimeOnly), message)
		}
	}
}

// writeResults is the plain format of run.
func (op *operation) writeResults(w io.Writer) error {
	return op.writeEach(w, func(task jujutest.Record) error {
		if result := describeTask(task); result.Status == "failed" {
			fmt.Fprintf(w, "Action id %s failed: %s\n", result.ID, result.Message)
		}
		if len(task.Results) == 0 {
			return nil
		}
		return writeYAML(w, task.Results)
	})
}

// writeOutput is the plain format of exec.
func (op *operation) writeOutput(w io.Writer) error {
	return op.writeEach(w, func(jujutest.Record) error { return nil })
}

// writeEach prints what each task wrote, after whatever before prints.
func (op *operation) writeEach(w io.Writer, before func(jujutest.Record) error) error {
	for _, task := range op.tasks {
		if len(op.tasks) > 1 {
			fmt.Fprintf(w, "%s:\n", task.Unit)
		}
		if err := before(task); err != nil {
			return err
		}
		for _, text := range []string{task.Stdout, task.Stderr} {
			if text != "" {
				fmt.Fprintln(w, strings.TrimSuffix(text, "\n"))
			}
		}
		if len(op.tasks) > 1 {
			fmt.Fprintln(w)
		}
	}
	return nil
}

func plural(count int) string {
	if count == 1 {
		return ""
	}
	return "s"
}
