// Package layering has only tests. They check which packages may import or link
// which others.
package layering
