package pebbleapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
)

const filesPath = "/v1/files"

// List describes what is in a directory. For a file, or with itself set, it
// describes the path alone.
func (c *Client) List(ctx context.Context, path string, itself bool) ([]FileInfo, error) {
	return get[[]FileInfo](ctx, c, filesPath, url.Values{"action": {"list"}, "path": {path}, "itself": {strconv.FormatBool(itself)}})
}

// Read returns the content of a file.
func (c *Client) Read(ctx context.Context, path string) ([]byte, error) {
	query := url.Values{"action": {"read"}, "path": {path}}
	contentType, answer, err := c.send(ctx, http.MethodGet, filesPath+"?"+query.Encode(), http.Header{"Accept": {"multipart/form-data"}}, nil)
	if err != nil {
		return nil, err
	}
	parts, err := ReadParts(contentType, bytes.NewReader(answer))
	if err != nil {
		// A request that is refused as a whole is answered in plain JSON.
		return nil, cmp.Or(fileOutcome(answer), err)
	}
	if err := fileOutcome(parts["response"]); err != nil {
		return nil, err
	}
	return parts["files"], nil
}

// Write replaces a file in one step.
func (c *Client) Write(ctx context.Context, file FileItem, content []byte) error {
	request, err := json.Marshal(FilesRequest{Action: "write", Files: []FileItem{file}})
	if err != nil {
		return err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if err := errors.Join(form.WriteField("request", string(request)), WriteFilePart(form, file.Path, content), form.Close()); err != nil {
		return err
	}
	_, answer, err := c.send(ctx, http.MethodPost, filesPath, http.Header{"Content-Type": {form.FormDataContentType()}}, body.Bytes())
	if err != nil {
		return err
	}
	return fileOutcome(answer)
}

// MakeDir makes a directory.
func (c *Client) MakeDir(ctx context.Context, dir FileItem) error {
	results, _, err := post[[]FileResult](ctx, c, filesPath, FilesRequest{Action: "make-dirs", Dirs: []FileItem{dir}})
	return firstError(results, err)
}

// Remove removes a file or directory.
func (c *Client) Remove(ctx context.Context, path FileItem) error {
	results, _, err := post[[]FileResult](ctx, c, filesPath, FilesRequest{Action: "remove", Paths: []FileItem{path}})
	return firstError(results, err)
}

func fileOutcome(answer []byte) error {
	results, _, err := open[[]FileResult](answer)
	return firstError(results, err)
}

// firstError looks into the results, since Pebble answers 200 even if a path failed.
func firstError(results []FileResult, err error) error {
	for _, result := range results {
		if result.Error != nil {
			return result.Error
		}
	}
	return err
}

// WriteFilePart adds a file to a form, under its whole path.
func WriteFilePart(form *multipart.Writer, path string, content []byte) error {
	part, err := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {mime.FormatMediaType("form-data", map[string]string{"name": "files", "filename": path})},
		"Content-Type":        {"application/octet-stream"},
	})
	if err == nil {
		_, err = part.Write(content)
	}
	return err
}

// ReadParts returns the parts of a form by name.
func ReadParts(contentType string, body io.Reader) (map[string][]byte, error) {
	mediaType, parameters, err := mime.ParseMediaType(contentType)
	if err != nil || mediaType != "multipart/form-data" {
		return nil, fmt.Errorf("expected a multipart form, not %q", contentType)
	}
	form, parts := multipart.NewReader(body, parameters["boundary"]), map[string][]byte{}
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			return parts, nil
		}
		if err == nil {
			parts[part.FormName()], err = io.ReadAll(part)
		}
		if err != nil {
			return nil, err
		}
	}
}
