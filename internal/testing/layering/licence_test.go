package layering_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying)`)
	copyleft    = regexp.MustCompile(`(?i)GNU (Affero |Lesser |Library )?General Public License`)
	// permissive matches the Apache, MIT, BSD and ISC licences.
	permissive = regexp.MustCompile(`Apache License|Permission is hereby granted, free of charge|Redistribution and use in source and binary forms|Permission to use, copy, modify`)
	// linkingException is what Canonical adds to the LGPL for its Go libraries.
	linkingException = regexp.MustCompile(`special exception to the GNU Lesser General Public License .* links statically or dynamically`)
)

// terms sorts the text of a module's licence files.
func terms(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	switch {
	case linkingException.MatchString(text):
		return "LGPL with a linking exception"
	case strings.HasPrefix(text, "Mozilla Public License"): // Its text names the GPL.
		return "MPL"
	case copyleft.MatchString(text):
		return "copyleft"
	case permissive.MatchString(text):
		return "permissive"
	}
	return "unknown"
}

func licenceOf(t *testing.T, dir string) string {
	t.Helper()
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	var all []byte
	for _, file := range files {
		if licenceFile.MatchString(file.Name()) && !file.IsDir() {
			text, err := os.ReadFile(filepath.Join(dir, file.Name()))
			require.NoError(t, err)
			all = append(all, text...)
		}
	}
	return string(all)
}

// restricted returns the terms of each module that is not permissive, among
// those that go list finds with the arguments.
func restricted(t *testing.T, args ...string) map[string]string {
	t.Helper()
	modules := map[string]string{}
	for line := range strings.Lines(goList(t, append([]string{"-deps", "-f", "{{with .Module}}{{.Path}} {{.Dir}}{{end}}"}, args...)...)) {
		if path, dir, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			modules[path] = dir
		}
	}
	found := map[string]string{}
	for path, dir := range modules {
		if kind := terms(licenceOf(t, dir)); kind != "permissive" {
			found[path] = kind
		}
	}
	return found
}

// A charm is linked statically, so a module under the GPL would bind every charm
// that imported it.
func TestNothingLinksCodeUnderTheGPL(t *testing.T) {
	t.Parallel()
	want := map[string]string{"github.com/juju/errors": "LGPL with a linking exception"}
	assert.Equal(t, want, restricted(t, "./lib/...", "./charm/...", "./hooks/...", "./cmd/...", "./examples/..."))
	assert.Equal(t, want, restricted(t, "-test", "./examples/..."), "authors start from these tests")

	ownTests := restricted(t, "-test", "./lib/...")
	maps.DeleteFunc(ownTests, func(_, kind string) bool { return kind == "MPL" })
	assert.Equal(t, want, ownTests)
}

func TestALicenceIsPermissiveOnlyIfItSaysSo(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"GNU GENERAL PUBLIC LICENSE\nVersion 3":                            "copyleft",
		"Apache License, but one file: GNU Affero\nGeneral Public License": "copyleft",
		"GNU LESSER GENERAL PUBLIC LICENSE":                                "copyleft",
		"All rights reserved.":                                             "unknown",
		"":                                                                 "unknown",
	} {
		assert.Equal(t, want, terms(text), text)
	}
}
