// Package releases holds the checkout to the two promises made to users of the
// last release: what they wrote against it keeps working, and what it stored
// opens whole. It builds that release from the repository's history, so its
// tests are behind the build tag "release". Run them with make test-release.
package releases
