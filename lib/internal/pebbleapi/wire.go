package pebbleapi

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"time"

	"github.com/juju/errors"
)

// Response is the envelope around every JSON answer.
type Response struct {
	// Type is "sync", "async" or "error".
	Type       string `json:"type"`
	StatusCode int    `json:"status-code"`
	// Change is the id of the change that an async request began.
	Change string          `json:"change,omitempty"`
	Result json.RawMessage `json:"result"`
}

// The kinds of [Error] that callers tell apart.
const (
	KindNotFound = "not-found"
	KindDenied   = "permission-denied"
)

// Error is Pebble's refusal of a request, or of one path in it.
type Error struct {
	Message    string `json:"message"`
	Kind       string `json:"kind,omitempty"`
	StatusCode int    `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Is matches the errors of packages fs and errors for what is missing or forbidden.
func (e *Error) Is(target error) bool {
	switch target {
	case fs.ErrNotExist, errors.NotFound:
		return e.Kind == KindNotFound || e.StatusCode == http.StatusNotFound
	case fs.ErrPermission, errors.Forbidden:
		return e.Kind == KindDenied
	}
	return false
}

// Change is an operation that takes time.
type Change struct {
	Err   string `json:"err,omitempty"`
	Ready bool   `json:"ready"`
	Tasks []Task `json:"tasks,omitempty"`
}

// Task is one step of a [Change].
type Task struct {
	Data struct {
		ExitCode *int `json:"exit-code,omitempty"`
	} `json:"data"`
}

// LayerRequest is the body of POST /v1/layers.
type LayerRequest struct {
	Action  string `json:"action"`
	Combine bool   `json:"combine"`
	Label   string `json:"label"`
	Format  string `json:"format"`
	Layer   string `json:"layer"`
}

// ServicesRequest is the body of POST /v1/services and POST /v1/signals.
type ServicesRequest struct {
	Action   string   `json:"action,omitempty"`
	Signal   string   `json:"signal,omitempty"`
	Services []string `json:"services"`
}

// ServiceInfo is the state of one service.
type ServiceInfo struct {
	Name    string `json:"name"`
	Current string `json:"current"`
	// Since is when the service entered its current state.
	Since time.Time `json:"current-since"`
}

// Never is the period of a check that package workload has dropped. A check first
// runs after one period.
const Never = 100 * 365 * 24 * time.Hour

// CheckInfo is the state of one check.
type CheckInfo struct {
	Name   string `json:"name"`
	Level  string `json:"level,omitempty"`
	Status string `json:"status"`
}

// Notice is something that happened in the container.
type Notice struct {
	ID           string            `json:"id"`
	Type         string            `json:"type"`
	Key          string            `json:"key"`
	LastOccurred time.Time         `json:"last-occurred"`
	Occurrences  int               `json:"occurrences"`
	LastData     map[string]string `json:"last-data,omitempty"`
}

// FileInfo describes a file or directory.
type FileInfo struct {
	Path string `json:"path"`
	// Type is "file", "directory", "symlink" and so on.
	Type string `json:"type"`
	Size int64  `json:"size,omitempty"`
	// Permissions is in octal.
	Permissions  string    `json:"permissions"`
	LastModified time.Time `json:"last-modified"`
	User         string    `json:"user"`
	Group        string    `json:"group"`
}

// FilesRequest is the body of POST /v1/files. The action says which list counts.
type FilesRequest struct {
	Action string     `json:"action"`
	Files  []FileItem `json:"files,omitempty"`
	Dirs   []FileItem `json:"dirs,omitempty"`
	Paths  []FileItem `json:"paths,omitempty"`
}

// FileItem is one path to write, make or remove.
type FileItem struct {
	Path        string `json:"path"`
	Permissions string `json:"permissions,omitempty"`
	User        string `json:"user,omitempty"`
	Group       string `json:"group,omitempty"`
	MakeDirs    bool   `json:"make-dirs,omitempty"`
	MakeParents bool   `json:"make-parents,omitempty"`
	Recursive   bool   `json:"recursive,omitempty"`
}

// FileResult is what became of one path.
type FileResult struct {
	Path  string `json:"path"`
	Error *Error `json:"error,omitempty"`
}

// ExecRequest is the body of POST /v1/exec.
type ExecRequest struct {
	Command        []string          `json:"command"`
	ServiceContext string            `json:"service-context,omitempty"`
	Environment    map[string]string `json:"environment,omitempty"`
	WorkingDir     string            `json:"working-dir,omitempty"`
	User           string            `json:"user,omitempty"`
	Group          string            `json:"group,omitempty"`
	Timeout        string            `json:"timeout,omitempty"`
	SplitStderr    bool              `json:"split-stderr"`
}

// ExecResult names the task whose websockets carry a command's streams.
type ExecResult struct {
	TaskID string `json:"task-id"`
}
