package main

import (
	"archive/zip"
	"cmp"
	"io"
	"slices"
	"time"
)

// entry is one file of an archive.
type entry struct {
	name       string
	data       []byte
	executable bool
}

// writeArchive writes a zip whose bytes depend on its arguments alone.
func writeArchive(w io.Writer, entries []entry, modified time.Time) error {
	archive := zip.NewWriter(w)
	byName := func(a, b entry) int { return cmp.Compare(a.name, b.name) }
	for _, e := range slices.SortedFunc(slices.Values(entries), byName) {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: modified}
		// Juju takes modes from the archive, and adds no execute bit to dispatch.
		header.SetMode(0o644)
		if e.executable {
			header.SetMode(0o755)
		}
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(e.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
