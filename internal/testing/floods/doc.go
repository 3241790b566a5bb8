// Package floods tests that no relation interface lets a large databag take much memory.
package floods
